/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_STACK_H_
#define SOFTACL_ACLNNOP_ACLNN_STACK_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Joins tensors of one shape along a new axis.
aclnnStatus aclnnStackGetWorkspaceSize(const aclTensorList *tensors,
                                       int64_t dim,
                                       aclTensor *out,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnStackGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnStack(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_STACK_H_ */
