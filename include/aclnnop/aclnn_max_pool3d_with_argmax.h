/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MAX_POOL3D_WITH_ARGMAX_H_
#define SOFTACL_ACLNNOP_ACLNN_MAX_POOL3D_WITH_ARGMAX_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The maximum of each window over three axes, and its index in the plane.
aclnnStatus aclnnMaxPool3dWithArgmaxGetWorkspaceSize(const aclTensor *self,
                                                     const aclIntArray *kernelSize,
                                                     const aclIntArray *stride,
                                                     const aclIntArray *padding,
                                                     const aclIntArray *dilation,
                                                     bool ceilMode,
                                                     aclTensor *output,
                                                     aclTensor *indices,
                                                     uint64_t *workspaceSize,
                                                     aclOpExecutor **executor);

// Queues the work that `aclnnMaxPool3dWithArgmaxGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMaxPool3dWithArgmax(void *workspace,
                                     uint64_t workspaceSize,
                                     aclOpExecutor *executor,
                                     aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MAX_POOL3D_WITH_ARGMAX_H_ */
