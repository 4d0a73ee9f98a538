/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradients of a batch normalisation that `outputMask` asks for.
aclnnStatus aclnnBatchNormBackwardGetWorkspaceSize(const aclTensor *gradOut,
                                                   const aclTensor *input,
                                                   const aclTensor *weight,
                                                   const aclTensor *runningMean,
                                                   const aclTensor *runningVar,
                                                   const aclTensor *saveMean,
                                                   const aclTensor *saveInvstd,
                                                   bool train,
                                                   double eps,
                                                   const aclBoolArray *outputMask,
                                                   aclTensor *gradInput,
                                                   aclTensor *gradWeight,
                                                   aclTensor *gradBias,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnBatchNormBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnBatchNormBackward(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_BACKWARD_H_ */
