/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SEARCH_SORTED_H_
#define SOFTACL_ACLNNOP_ACLNN_SEARCH_SORTED_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The place of each element in a sorted row: before its equals, or after them if `right`.
aclnnStatus aclnnSearchSortedGetWorkspaceSize(const aclTensor *sortedSequence,
                                              const aclTensor *self,
                                              bool outInt32,
                                              bool right,
                                              const aclTensor *sorter,
                                              aclTensor *out,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnSearchSortedGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnSearchSorted(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SEARCH_SORTED_H_ */
