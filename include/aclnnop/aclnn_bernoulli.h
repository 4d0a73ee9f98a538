/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BERNOULLI_H_
#define SOFTACL_ACLNNOP_ACLNN_BERNOULLI_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Sets each element to 1 with probability `p`, and else to 0.
aclnnStatus aclnnInplaceBernoulliGetWorkspaceSize(aclTensor *selfRef,
                                                  const aclScalar *p,
                                                  int64_t seed,
                                                  int64_t offset,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnInplaceBernoulliGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceBernoulli(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BERNOULLI_H_ */
