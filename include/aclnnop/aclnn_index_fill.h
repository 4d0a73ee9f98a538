/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_INDEX_FILL_H_
#define SOFTACL_ACLNNOP_ACLNN_INDEX_FILL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Fills the slices along `dim` that `index` names. A negative index counts from the end.
aclnnStatus aclnnIndexFillGetWorkspaceSize(const aclTensor *self,
                                           int64_t dim,
                                           const aclTensor *index,
                                           const aclScalar *value,
                                           aclTensor *out,
                                           uint64_t *workspaceSize,
                                           aclOpExecutor **executor);

// Queues the work that `aclnnIndexFillGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnIndexFill(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnIndexFill`, in place.
aclnnStatus aclnnInplaceIndexFillGetWorkspaceSize(aclTensor *selfRef,
                                                  int64_t dim,
                                                  const aclTensor *index,
                                                  const aclScalar *value,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnInplaceIndexFillGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceIndexFill(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_INDEX_FILL_H_ */
