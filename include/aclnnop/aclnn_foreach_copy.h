/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_COPY_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_COPY_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnInplaceCopy` on each member of the lists.
aclnnStatus aclnnForeachCopyGetWorkspaceSize(const aclTensorList *src,
                                             aclTensorList *dst,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnForeachCopyGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachCopy(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_COPY_H_ */
