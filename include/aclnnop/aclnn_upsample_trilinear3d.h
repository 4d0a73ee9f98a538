/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_UPSAMPLE_TRILINEAR3D_H_
#define SOFTACL_ACLNNOP_ACLNN_UPSAMPLE_TRILINEAR3D_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Resizes three axes by linear interpolation.
aclnnStatus aclnnUpsampleTrilinear3dGetWorkspaceSize(const aclTensor *self,
                                                     const aclIntArray *outputSize,
                                                     bool alignCorners,
                                                     double scalesD,
                                                     double scalesH,
                                                     double scalesW,
                                                     aclTensor *out,
                                                     uint64_t *workspaceSize,
                                                     aclOpExecutor **executor);

// Queues the work that `aclnnUpsampleTrilinear3dGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnUpsampleTrilinear3d(void *workspace,
                                     uint64_t workspaceSize,
                                     aclOpExecutor *executor,
                                     aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_UPSAMPLE_TRILINEAR3D_H_ */
