/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_RMS_NORM_GRAD_H_
#define SOFTACL_ACLNNOP_ACLNN_RMS_NORM_GRAD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradients of `aclnnRmsNorm`.
aclnnStatus aclnnRmsNormGradGetWorkspaceSize(const aclTensor *dy,
                                             const aclTensor *self,
                                             const aclTensor *rstd,
                                             const aclTensor *gamma,
                                             aclTensor *dx,
                                             aclTensor *dgamma,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnRmsNormGradGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRmsNormGrad(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_RMS_NORM_GRAD_H_ */
