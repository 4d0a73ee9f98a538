/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SORT_H_
#define SOFTACL_ACLNNOP_ACLNN_SORT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Sorts along `dim`. NaN is above all else. Equal elements always keep their order.
aclnnStatus aclnnSortGetWorkspaceSize(const aclTensor *self,
                                      bool stable,
                                      int64_t dim,
                                      bool descending,
                                      aclTensor *values,
                                      aclTensor *indices,
                                      uint64_t *workspaceSize,
                                      aclOpExecutor **executor);

// Queues the work that `aclnnSortGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnSort(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SORT_H_ */
