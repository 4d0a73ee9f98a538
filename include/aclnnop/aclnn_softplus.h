/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SOFTPLUS_H_
#define SOFTACL_ACLNNOP_ACLNN_SOFTPLUS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `log(1 + exp(beta * self)) / beta`, but `self` where `beta * self` is above `threshold`.
aclnnStatus aclnnSoftplusGetWorkspaceSize(const aclTensor *self,
                                          const aclScalar *beta,
                                          const aclScalar *threshold,
                                          aclTensor *out,
                                          uint64_t *workspaceSize,
                                          aclOpExecutor **executor);

// Queues the work that `aclnnSoftplusGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnSoftplus(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SOFTPLUS_H_ */
