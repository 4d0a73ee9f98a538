/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_INDEX_SELECT_H_
#define SOFTACL_ACLNNOP_ACLNN_INDEX_SELECT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The slices along `dim` that a vector of indices names.
aclnnStatus aclnnIndexSelectGetWorkspaceSize(const aclTensor *self,
                                             int64_t dim,
                                             const aclTensor *index,
                                             aclTensor *out,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnIndexSelectGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnIndexSelect(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_INDEX_SELECT_H_ */
