/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GRID_SAMPLER2D_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_GRID_SAMPLER2D_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradients of `aclnnGridSampler2D` that `outputMask` asks for.
aclnnStatus aclnnGridSampler2DBackwardGetWorkspaceSize(const aclTensor *gradOutput,
                                                       const aclTensor *input,
                                                       const aclTensor *grid,
                                                       int64_t interpolationMode,
                                                       int64_t paddingMode,
                                                       bool alignCorners,
                                                       const aclBoolArray *outputMask,
                                                       aclTensor *gradInput,
                                                       aclTensor *gradGrid,
                                                       uint64_t *workspaceSize,
                                                       aclOpExecutor **executor);

// Queues the work that `aclnnGridSampler2DBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGridSampler2DBackward(void *workspace,
                                       uint64_t workspaceSize,
                                       aclOpExecutor *executor,
                                       aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GRID_SAMPLER2D_BACKWARD_H_ */
