/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ADAPTIVE_MAX_POOL3D_H_
#define SOFTACL_ACLNNOP_ACLNN_ADAPTIVE_MAX_POOL3D_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The maxima of windows that share three axes evenly, and their indices in the plane.
aclnnStatus aclnnAdaptiveMaxPool3dGetWorkspaceSize(const aclTensor *self,
                                                   const aclIntArray *outputSize,
                                                   aclTensor *out,
                                                   aclTensor *indices,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnAdaptiveMaxPool3dGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAdaptiveMaxPool3d(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ADAPTIVE_MAX_POOL3D_H_ */
