/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SCATTER_ND_UPDATE_H_
#define SOFTACL_ACLNNOP_ACLNN_SCATTER_ND_UPDATE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Writes `updates` at the coordinates that the last axis of `indices` holds.
aclnnStatus aclnnScatterNdUpdateGetWorkspaceSize(aclTensor *selfRef,
                                                 const aclTensor *indices,
                                                 const aclTensor *updates,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnScatterNdUpdateGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnScatterNdUpdate(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SCATTER_ND_UPDATE_H_ */
