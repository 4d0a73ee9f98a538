/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_EXPM1_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_EXPM1_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnExpm1` on each member of the lists.
aclnnStatus aclnnForeachExpm1GetWorkspaceSize(const aclTensorList *tensors,
                                              aclTensorList *out,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnForeachExpm1GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachExpm1(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_EXPM1_H_ */
