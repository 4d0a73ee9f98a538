/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_NORM_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_NORM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The vector norm of each member.
aclnnStatus aclnnForeachNormGetWorkspaceSize(const aclTensorList *self,
                                             const aclScalar *ord,
                                             aclTensorList *out,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnForeachNormGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachNorm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_NORM_H_ */
