/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_MINIMUM_SCALAR_LIST_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_MINIMUM_SCALAR_LIST_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnForeachMinimumScalarV2`, with a scalar for each member.
aclnnStatus aclnnForeachMinimumScalarListGetWorkspaceSize(const aclTensorList *self,
                                                          const aclScalarList *scalars,
                                                          aclTensorList *out,
                                                          uint64_t *workspaceSize,
                                                          aclOpExecutor **executor);

// Queues the work that `aclnnForeachMinimumScalarListGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachMinimumScalarList(void *workspace,
                                          uint64_t workspaceSize,
                                          aclOpExecutor *executor,
                                          aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_MINIMUM_SCALAR_LIST_H_ */
