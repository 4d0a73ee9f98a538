/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_H_
#define SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Multiplies each group of rows by its own weight. `groupList` holds running ends. Rows in no group are unspecified.
aclnnStatus aclnnGroupedMatmulGetWorkspaceSize(const aclTensorList *x,
                                               const aclTensorList *weight,
                                               const aclTensorList *bias,
                                               const aclTensorList *scale,
                                               const aclTensorList *offset,
                                               const aclTensorList *antiquantScale,
                                               const aclTensorList *antiquantOffset,
                                               const aclIntArray *groupList,
                                               int64_t splitItem,
                                               aclTensorList *out,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnGroupedMatmulGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGroupedMatmul(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_H_ */
