/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GRID_SAMPLER2D_H_
#define SOFTACL_ACLNNOP_ACLNN_GRID_SAMPLER2D_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Reads an image at the points of a grid.
aclnnStatus aclnnGridSampler2DGetWorkspaceSize(const aclTensor *input,
                                               const aclTensor *grid,
                                               int64_t interpolationMode,
                                               int64_t paddingMode,
                                               bool alignCorners,
                                               aclTensor *out,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnGridSampler2DGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGridSampler2D(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GRID_SAMPLER2D_H_ */
