/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_ADDCMUL_SCALAR_LIST_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_ADDCMUL_SCALAR_LIST_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnForeachAddcmulScalarV2`. `scalars` is a tensor with an element for each member.
aclnnStatus aclnnForeachAddcmulScalarListGetWorkspaceSize(const aclTensorList *self,
                                                          const aclTensorList *tensor1,
                                                          const aclTensorList *tensor2,
                                                          const aclTensor *scalars,
                                                          aclTensorList *out,
                                                          uint64_t *workspaceSize,
                                                          aclOpExecutor **executor);

// Queues the work that `aclnnForeachAddcmulScalarListGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachAddcmulScalarList(void *workspace,
                                          uint64_t workspaceSize,
                                          aclOpExecutor *executor,
                                          aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_ADDCMUL_SCALAR_LIST_H_ */
