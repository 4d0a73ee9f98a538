/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CONV_DEPTHWISE2D_H_
#define SOFTACL_ACLNNOP_ACLNN_CONV_DEPTHWISE2D_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// A convolution with a group for each input channel.
aclnnStatus aclnnConvDepthwise2dGetWorkspaceSize(const aclTensor *self,
                                                 const aclTensor *weight,
                                                 const aclIntArray *kernelSize,
                                                 const aclTensor *bias,
                                                 const aclIntArray *stride,
                                                 const aclIntArray *padding,
                                                 const aclIntArray *dilation,
                                                 aclTensor *out,
                                                 int8_t cubeMathType,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnConvDepthwise2dGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnConvDepthwise2d(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CONV_DEPTHWISE2D_H_ */
