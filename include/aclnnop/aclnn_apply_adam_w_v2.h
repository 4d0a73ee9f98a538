/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_APPLY_ADAM_W_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_APPLY_ADAM_W_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// One step of AdamW for one parameter. `step` is the count of steps before this one.
aclnnStatus aclnnApplyAdamWV2GetWorkspaceSize(aclTensor *param,
                                              aclTensor *expAvg,
                                              aclTensor *expAvgSq,
                                              aclTensor *maxExpAvgSq,
                                              const aclTensor *grad,
                                              const aclTensor *step,
                                              float lr,
                                              float beta1,
                                              float beta2,
                                              float weightDecay,
                                              float eps,
                                              bool amsgrad,
                                              bool maximize,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnApplyAdamWV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnApplyAdamWV2(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_APPLY_ADAM_W_V2_H_ */
