/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ADD_LAYER_NORM_H_
#define SOFTACL_ACLNNOP_ACLNN_ADD_LAYER_NORM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The layer normalisation of `x1 + x2 + bias`. With `additionalOutput`, `x` receives that sum.
aclnnStatus aclnnAddLayerNormGetWorkspaceSize(const aclTensor *x1,
                                              const aclTensor *x2,
                                              const aclTensor *gamma,
                                              const aclTensor *beta,
                                              const aclTensor *bias,
                                              double epsilon,
                                              bool additionalOutput,
                                              aclTensor *y,
                                              aclTensor *mean,
                                              aclTensor *rstd,
                                              aclTensor *x,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnAddLayerNormGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAddLayerNorm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ADD_LAYER_NORM_H_ */
