/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_LOG1P_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_LOG1P_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnLog1p` on each member of the lists.
aclnnStatus aclnnForeachLog1pGetWorkspaceSize(const aclTensorList *tensors,
                                              aclTensorList *out,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnForeachLog1pGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachLog1p(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_LOG1P_H_ */
