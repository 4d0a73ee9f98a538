/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_LOG10_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_LOG10_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnLog10` on each member of the lists.
aclnnStatus aclnnForeachLog10GetWorkspaceSize(const aclTensorList *tensors,
                                              aclTensorList *out,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnForeachLog10GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachLog10(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_LOG10_H_ */
