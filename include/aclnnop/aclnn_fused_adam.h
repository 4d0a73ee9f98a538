/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FUSED_ADAM_H_
#define SOFTACL_ACLNNOP_ACLNN_FUSED_ADAM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// One step of Adam for each parameter. `stateSteps` count this step too.
// 
// With `gradScale`, the gradients are first divided by it, in place. If `foundInf` is 1, nothing changes.
aclnnStatus aclnnFusedAdamGetWorkspaceSize(aclTensorList *params,
                                           aclTensorList *grads,
                                           aclTensorList *expAvgs,
                                           aclTensorList *expAvgSqs,
                                           aclTensorList *maxExpAvgSqs,
                                           const aclTensorList *stateSteps,
                                           const aclTensor *gradScale,
                                           const aclTensor *foundInf,
                                           double lr,
                                           double beta1,
                                           double beta2,
                                           double weightDecay,
                                           double eps,
                                           bool amsgrad,
                                           bool maximize,
                                           uint64_t *workspaceSize,
                                           aclOpExecutor **executor);

// Queues the work that `aclnnFusedAdamGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnFusedAdam(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FUSED_ADAM_H_ */
