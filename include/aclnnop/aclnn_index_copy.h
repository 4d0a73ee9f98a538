/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_INDEX_COPY_H_
#define SOFTACL_ACLNNOP_ACLNN_INDEX_COPY_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Replaces the slices along `dim` that `index` names by those of `source`.
aclnnStatus aclnnIndexCopyGetWorkspaceSize(const aclTensor *self,
                                           int64_t dim,
                                           const aclTensor *index,
                                           const aclTensor *source,
                                           aclTensor *out,
                                           uint64_t *workspaceSize,
                                           aclOpExecutor **executor);

// Queues the work that `aclnnIndexCopyGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnIndexCopy(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnIndexCopy`, in place. It costs only the slices that it writes.
aclnnStatus aclnnInplaceIndexCopyGetWorkspaceSize(aclTensor *selfRef,
                                                  int64_t dim,
                                                  const aclTensor *index,
                                                  const aclTensor *source,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnInplaceIndexCopyGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceIndexCopy(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_INDEX_COPY_H_ */
