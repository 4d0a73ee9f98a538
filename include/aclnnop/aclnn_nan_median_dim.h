/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_NAN_MEDIAN_DIM_H_
#define SOFTACL_ACLNNOP_ACLNN_NAN_MEDIAN_DIM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The lower median along `dim` of the elements that are not NaN, and its index.
aclnnStatus aclnnNanMedianDimGetWorkspaceSize(const aclTensor *self,
                                              int64_t dim,
                                              bool keepdim,
                                              aclTensor *output,
                                              aclTensor *indices,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnNanMedianDimGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnNanMedianDim(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_NAN_MEDIAN_DIM_H_ */
