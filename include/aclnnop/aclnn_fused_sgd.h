/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FUSED_SGD_H_
#define SOFTACL_ACLNNOP_ACLNN_FUSED_SGD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// One step of stochastic gradient descent for each parameter. Without `momentumBuffers`, there is no momentum.
// 
// With `gradScale`, the gradients are first divided by it, in place.
aclnnStatus aclnnFusedSgdGetWorkspaceSize(aclTensorList *params,
                                          aclTensorList *grads,
                                          aclTensorList *momentumBuffers,
                                          const aclTensor *gradScale,
                                          float weightDecay,
                                          float momentum,
                                          float lr,
                                          float dampening,
                                          bool nesterov,
                                          bool maximize,
                                          bool isFirstStep,
                                          uint64_t *workspaceSize,
                                          aclOpExecutor **executor);

// Queues the work that `aclnnFusedSgdGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnFusedSgd(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FUSED_SGD_H_ */
