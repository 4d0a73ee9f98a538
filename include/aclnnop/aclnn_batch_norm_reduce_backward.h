/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_REDUCE_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_REDUCE_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The sums over each channel that the input's gradient needs, and the gradients of the weight and the bias.
aclnnStatus aclnnBatchNormReduceBackwardGetWorkspaceSize(const aclTensor *gradOut,
                                                         const aclTensor *input,
                                                         const aclTensor *mean,
                                                         const aclTensor *invstd,
                                                         const aclTensor *weight,
                                                         bool inputG,
                                                         bool weightG,
                                                         bool biasG,
                                                         aclTensor *sumDy,
                                                         aclTensor *sumDyXmu,
                                                         aclTensor *gradWeight,
                                                         aclTensor *gradBias,
                                                         uint64_t *workspaceSize,
                                                         aclOpExecutor **executor);

// Queues the work that `aclnnBatchNormReduceBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnBatchNormReduceBackward(void *workspace,
                                         uint64_t workspaceSize,
                                         aclOpExecutor *executor,
                                         aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_REDUCE_BACKWARD_H_ */
