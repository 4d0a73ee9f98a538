/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_SUB_LIST_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_SUB_LIST_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnSub` on each member of the lists.
aclnnStatus aclnnForeachSubListV2GetWorkspaceSize(const aclTensorList *self,
                                                  const aclTensorList *other,
                                                  const aclScalar *alpha,
                                                  aclTensorList *out,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnForeachSubListV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachSubListV2(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_SUB_LIST_V2_H_ */
