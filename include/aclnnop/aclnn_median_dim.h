/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MEDIAN_DIM_H_
#define SOFTACL_ACLNNOP_ACLNN_MEDIAN_DIM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The lower median along `dim` and its index, or the first NaN.
aclnnStatus aclnnMedianDimGetWorkspaceSize(const aclTensor *self,
                                           int64_t dim,
                                           bool keepdim,
                                           aclTensor *values,
                                           aclTensor *indices,
                                           uint64_t *workspaceSize,
                                           aclOpExecutor **executor);

// Queues the work that `aclnnMedianDimGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMedianDim(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MEDIAN_DIM_H_ */
