/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CONVOLUTION_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_CONVOLUTION_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradients of a convolution that `outputMask` asks for.
aclnnStatus aclnnConvolutionBackwardGetWorkspaceSize(const aclTensor *gradOutput,
                                                     const aclTensor *input,
                                                     const aclTensor *weight,
                                                     const aclIntArray *biasSizes,
                                                     const aclIntArray *stride,
                                                     const aclIntArray *padding,
                                                     const aclIntArray *dilation,
                                                     bool transposed,
                                                     const aclIntArray *outputPadding,
                                                     int64_t groups,
                                                     const aclBoolArray *outputMask,
                                                     int8_t cubeMathType,
                                                     aclTensor *gradInput,
                                                     aclTensor *gradWeight,
                                                     aclTensor *gradBias,
                                                     uint64_t *workspaceSize,
                                                     aclOpExecutor **executor);

// Queues the work that `aclnnConvolutionBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnConvolutionBackward(void *workspace,
                                     uint64_t workspaceSize,
                                     aclOpExecutor *executor,
                                     aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CONVOLUTION_BACKWARD_H_ */
