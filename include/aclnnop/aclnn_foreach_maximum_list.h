/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_MAXIMUM_LIST_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_MAXIMUM_LIST_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnMaximum` on each member of the lists.
aclnnStatus aclnnForeachMaximumListGetWorkspaceSize(const aclTensorList *self,
                                                    const aclTensorList *other,
                                                    aclTensorList *out,
                                                    uint64_t *workspaceSize,
                                                    aclOpExecutor **executor);

// Queues the work that `aclnnForeachMaximumListGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachMaximumList(void *workspace,
                                    uint64_t workspaceSize,
                                    aclOpExecutor *executor,
                                    aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_MAXIMUM_LIST_H_ */
