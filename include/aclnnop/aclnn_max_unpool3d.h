/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MAX_UNPOOL3D_H_
#define SOFTACL_ACLNNOP_ACLNN_MAX_UNPOOL3D_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Puts each value at its index in a plane of zeros with three axes.
aclnnStatus aclnnMaxUnpool3dGetWorkspaceSize(const aclTensor *self,
                                             const aclTensor *indices,
                                             const aclIntArray *outputSize,
                                             const aclIntArray *stride,
                                             const aclIntArray *padding,
                                             aclTensor *out,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnMaxUnpool3dGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMaxUnpool3d(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MAX_UNPOOL3D_H_ */
