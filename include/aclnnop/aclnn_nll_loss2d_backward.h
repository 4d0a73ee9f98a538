/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_NLL_LOSS2D_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_NLL_LOSS2D_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnNLLLoss2d`.
aclnnStatus aclnnNLLLoss2dBackwardGetWorkspaceSize(const aclTensor *gradOutput,
                                                   const aclTensor *self,
                                                   const aclTensor *target,
                                                   const aclTensor *weight,
                                                   int64_t reduction,
                                                   int64_t ignoreIndex,
                                                   const aclTensor *totalWeight,
                                                   aclTensor *gradInput,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnNLLLoss2dBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnNLLLoss2dBackward(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_NLL_LOSS2D_BACKWARD_H_ */
