/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_DIV_LIST_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_DIV_LIST_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnDiv` on each member of the lists.
aclnnStatus aclnnForeachDivListGetWorkspaceSize(const aclTensorList *tensors1,
                                                const aclTensorList *tensors2,
                                                aclTensorList *out,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnForeachDivListGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachDivList(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_DIV_LIST_H_ */
