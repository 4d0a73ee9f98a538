/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_SIGN_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_SIGN_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnSign` on each member of the lists.
aclnnStatus aclnnForeachSignGetWorkspaceSize(const aclTensorList *self,
                                             aclTensorList *out,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnForeachSignGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachSign(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_SIGN_H_ */
