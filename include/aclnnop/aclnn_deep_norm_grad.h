/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_DEEP_NORM_GRAD_H_
#define SOFTACL_ACLNNOP_ACLNN_DEEP_NORM_GRAD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradients of `aclnnDeepNorm`.
aclnnStatus aclnnDeepNormGradGetWorkspaceSize(const aclTensor *dy,
                                              const aclTensor *x,
                                              const aclTensor *gx,
                                              const aclTensor *gamma,
                                              const aclTensor *mean,
                                              const aclTensor *rstd,
                                              double alpha,
                                              aclTensor *dx,
                                              aclTensor *dgx,
                                              aclTensor *dbeta,
                                              aclTensor *dgamma,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnDeepNormGradGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnDeepNormGrad(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_DEEP_NORM_GRAD_H_ */
