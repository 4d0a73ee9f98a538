/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CROSS_ENTROPY_LOSS_H_
#define SOFTACL_ACLNNOP_ACLNN_CROSS_ENTROPY_LOSS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The cross entropy of rows of logits, and their log-softmax. There is no z-loss.
aclnnStatus aclnnCrossEntropyLossGetWorkspaceSize(const aclTensor *input,
                                                  const aclTensor *target,
                                                  const aclTensor *weight,
                                                  const char *reduction,
                                                  int64_t ignoreIndex,
                                                  double labelSmoothing,
                                                  double lseSquareScaleForZloss,
                                                  bool returnZloss,
                                                  aclTensor *loss,
                                                  aclTensor *logProb,
                                                  aclTensor *zloss,
                                                  aclTensor *lseForZloss,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnCrossEntropyLossGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnCrossEntropyLoss(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CROSS_ENTROPY_LOSS_H_ */
