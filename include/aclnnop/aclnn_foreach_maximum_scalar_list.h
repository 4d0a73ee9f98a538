/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_MAXIMUM_SCALAR_LIST_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_MAXIMUM_SCALAR_LIST_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnForeachMaximumScalarV2`, with a scalar for each member.
aclnnStatus aclnnForeachMaximumScalarListGetWorkspaceSize(const aclTensorList *self,
                                                          const aclScalarList *scalars,
                                                          aclTensorList *out,
                                                          uint64_t *workspaceSize,
                                                          aclOpExecutor **executor);

// Queues the work that `aclnnForeachMaximumScalarListGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachMaximumScalarList(void *workspace,
                                          uint64_t workspaceSize,
                                          aclOpExecutor *executor,
                                          aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_MAXIMUM_SCALAR_LIST_H_ */
