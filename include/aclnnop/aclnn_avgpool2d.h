/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_AVGPOOL2D_H_
#define SOFTACL_ACLNNOP_ACLNN_AVGPOOL2D_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The mean of each window over two axes. A `divisorOverride` of 0 is none.
aclnnStatus aclnnAvgPool2dGetWorkspaceSize(const aclTensor *self,
                                           const aclIntArray *kernelSize,
                                           const aclIntArray *stride,
                                           const aclIntArray *padding,
                                           bool ceilMode,
                                           bool countIncludePad,
                                           int64_t divisorOverride,
                                           int8_t cubeMathType,
                                           aclTensor *out,
                                           uint64_t *workspaceSize,
                                           aclOpExecutor **executor);

// Queues the work that `aclnnAvgPool2dGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAvgPool2d(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_AVGPOOL2D_H_ */
