/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_DEEP_NORM_H_
#define SOFTACL_ACLNNOP_ACLNN_DEEP_NORM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The layer normalisation of `alpha * x + gx`.
aclnnStatus aclnnDeepNormGetWorkspaceSize(const aclTensor *x,
                                          const aclTensor *gx,
                                          const aclTensor *beta,
                                          const aclTensor *gamma,
                                          double alpha,
                                          double epsilon,
                                          aclTensor *mean,
                                          aclTensor *rstd,
                                          aclTensor *y,
                                          uint64_t *workspaceSize,
                                          aclOpExecutor **executor);

// Queues the work that `aclnnDeepNormGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnDeepNorm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_DEEP_NORM_H_ */
