/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_LERP_LIST_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_LERP_LIST_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnLerp` on each member of the lists.
aclnnStatus aclnnForeachLerpListGetWorkspaceSize(const aclTensorList *tensors1,
                                                 const aclTensorList *tensors2,
                                                 const aclTensorList *weights,
                                                 aclTensorList *out,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnForeachLerpListGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachLerpList(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_LERP_LIST_H_ */
