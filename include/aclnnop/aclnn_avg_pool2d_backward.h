/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_AVG_POOL2D_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_AVG_POOL2D_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnAvgPool2d`.
aclnnStatus aclnnAvgPool2dBackwardGetWorkspaceSize(const aclTensor *gradOutput,
                                                   const aclTensor *self,
                                                   const aclIntArray *kernelSize,
                                                   const aclIntArray *stride,
                                                   const aclIntArray *padding,
                                                   bool ceilMode,
                                                   bool countIncludePad,
                                                   int64_t divisorOverride,
                                                   int8_t cubeMathType,
                                                   aclTensor *gradInput,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnAvgPool2dBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAvgPool2dBackward(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_AVG_POOL2D_BACKWARD_H_ */
