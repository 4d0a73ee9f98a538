/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BERNOULLI_TENSOR_H_
#define SOFTACL_ACLNNOP_ACLNN_BERNOULLI_TENSOR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnInplaceBernoulli` with a probability for each element.
aclnnStatus aclnnInplaceBernoulliTensorGetWorkspaceSize(aclTensor *selfRef,
                                                        const aclTensor *p,
                                                        int64_t seed,
                                                        int64_t offset,
                                                        uint64_t *workspaceSize,
                                                        aclOpExecutor **executor);

// Queues the work that `aclnnInplaceBernoulliTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceBernoulliTensor(void *workspace,
                                        uint64_t workspaceSize,
                                        aclOpExecutor *executor,
                                        aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BERNOULLI_TENSOR_H_ */
