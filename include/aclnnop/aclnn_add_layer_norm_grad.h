/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ADD_LAYER_NORM_GRAD_H_
#define SOFTACL_ACLNNOP_ACLNN_ADD_LAYER_NORM_GRAD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradients of `aclnnAddLayerNorm`. `dSum` is the gradient of its output `x`.
aclnnStatus aclnnAddLayerNormGradGetWorkspaceSize(const aclTensor *dy,
                                                  const aclTensor *x1,
                                                  const aclTensor *x2,
                                                  const aclTensor *rstd,
                                                  const aclTensor *mean,
                                                  const aclTensor *gamma,
                                                  const aclTensor *dSum,
                                                  aclTensor *dx,
                                                  aclTensor *dgamma,
                                                  aclTensor *dbeta,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnAddLayerNormGradGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAddLayerNormGrad(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ADD_LAYER_NORM_GRAD_H_ */
