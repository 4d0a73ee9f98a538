/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CONVOLUTION_H_
#define SOFTACL_ACLNNOP_ACLNN_CONVOLUTION_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// A convolution or a transposed one, over one to three axes. Sums are in float32.
aclnnStatus aclnnConvolutionGetWorkspaceSize(const aclTensor *input,
                                             const aclTensor *weight,
                                             const aclTensor *bias,
                                             const aclIntArray *stride,
                                             const aclIntArray *padding,
                                             const aclIntArray *dilation,
                                             bool transposed,
                                             const aclIntArray *outputPadding,
                                             int64_t groups,
                                             aclTensor *out,
                                             int8_t cubeMathType,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnConvolutionGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnConvolution(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CONVOLUTION_H_ */
