/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_SIGMOID_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_SIGMOID_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnSigmoid` on each member of the lists.
aclnnStatus aclnnForeachSigmoidGetWorkspaceSize(const aclTensorList *tensors,
                                                aclTensorList *out,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnForeachSigmoidGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachSigmoid(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_SIGMOID_H_ */
