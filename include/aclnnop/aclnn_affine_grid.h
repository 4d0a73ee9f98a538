/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_AFFINE_GRID_H_
#define SOFTACL_ACLNNOP_ACLNN_AFFINE_GRID_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The grid that applies a batch of affine matrices to images of dims `size`.
aclnnStatus aclnnAffineGridGetWorkspaceSize(const aclTensor *theta,
                                            const aclIntArray *size,
                                            bool alignCorners,
                                            aclTensor *out,
                                            uint64_t *workspaceSize,
                                            aclOpExecutor **executor);

// Queues the work that `aclnnAffineGridGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAffineGrid(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_AFFINE_GRID_H_ */
