/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_COALESCE_SPARSE_H_
#define SOFTACL_ACLNNOP_ACLNN_COALESCE_SPARSE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Adds up the entries of a sparse tensor that have equal coordinates. `uniqueIndices` holds each entry's new place.
aclnnStatus aclnnCoalesceSparseGetWorkspaceSize(const aclTensor *uniqueLen,
                                                const aclTensor *uniqueIndices,
                                                const aclTensor *indices,
                                                const aclTensor *values,
                                                aclTensor *indicesOut,
                                                aclTensor *valuesOut,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnCoalesceSparseGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnCoalesceSparse(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_COALESCE_SPARSE_H_ */
