/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SCATTER_H_
#define SOFTACL_ACLNNOP_ACLNN_SCATTER_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Writes each element of `src` where its index replaces its coordinate along `dim`. `reduction` 1 adds; 2 multiplies.
aclnnStatus aclnnScatterGetWorkspaceSize(const aclTensor *self,
                                         int64_t dim,
                                         const aclTensor *index,
                                         const aclTensor *src,
                                         int64_t reduction,
                                         aclTensor *out,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnScatterGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnScatter(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnScatter`, in place.
aclnnStatus aclnnInplaceScatterGetWorkspaceSize(aclTensor *selfRef,
                                                int64_t dim,
                                                const aclTensor *index,
                                                const aclTensor *src,
                                                int64_t reduction,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnInplaceScatterGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceScatter(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnScatter` with one number for all updates.
aclnnStatus aclnnScatterValueGetWorkspaceSize(const aclTensor *self,
                                              int64_t dim,
                                              const aclTensor *index,
                                              const aclScalar *value,
                                              int64_t reduction,
                                              aclTensor *out,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnScatterValueGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnScatterValue(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnScatterValue`, in place.
aclnnStatus aclnnInplaceScatterValueGetWorkspaceSize(aclTensor *selfRef,
                                                     int64_t dim,
                                                     const aclTensor *index,
                                                     const aclScalar *value,
                                                     int64_t reduction,
                                                     uint64_t *workspaceSize,
                                                     aclOpExecutor **executor);

// Queues the work that `aclnnInplaceScatterValueGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceScatterValue(void *workspace,
                                     uint64_t workspaceSize,
                                     aclOpExecutor *executor,
                                     aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SCATTER_H_ */
