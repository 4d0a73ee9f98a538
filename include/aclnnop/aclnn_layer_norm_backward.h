/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_LAYER_NORM_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_LAYER_NORM_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradients of a layer normalisation that `outputMask` asks for.
aclnnStatus aclnnLayerNormBackwardGetWorkspaceSize(const aclTensor *gradOut,
                                                   const aclTensor *input,
                                                   const aclIntArray *normalizedShape,
                                                   const aclTensor *mean,
                                                   const aclTensor *rstd,
                                                   const aclTensor *weight,
                                                   const aclTensor *bias,
                                                   const aclBoolArray *outputMask,
                                                   aclTensor *gradInput,
                                                   aclTensor *gradWeight,
                                                   aclTensor *gradBias,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnLayerNormBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnLayerNormBackward(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_LAYER_NORM_BACKWARD_H_ */
