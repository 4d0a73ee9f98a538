/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_UNIQUE_DIM_H_
#define SOFTACL_ACLNNOP_ACLNN_UNIQUE_DIM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The distinct slices along `dim`, always sorted, the place of each slice among them, and their counts.
aclnnStatus aclnnUniqueDimGetWorkspaceSize(const aclTensor *self,
                                           bool sorted,
                                           bool returnInverse,
                                           int64_t dim,
                                           aclTensor *y,
                                           aclTensor *yInverse,
                                           aclTensor *yCounts,
                                           uint64_t *workspaceSize,
                                           aclOpExecutor **executor);

// Queues the work that `aclnnUniqueDimGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnUniqueDim(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_UNIQUE_DIM_H_ */
