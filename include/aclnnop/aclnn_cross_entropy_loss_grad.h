/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CROSS_ENTROPY_LOSS_GRAD_H_
#define SOFTACL_ACLNNOP_ACLNN_CROSS_ENTROPY_LOSS_GRAD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnCrossEntropyLoss`.
aclnnStatus aclnnCrossEntropyLossGradGetWorkspaceSize(const aclTensor *gradLoss,
                                                      const aclTensor *logProb,
                                                      const aclTensor *target,
                                                      const aclTensor *weight,
                                                      const aclTensor *gradZloss,
                                                      const aclTensor *lseForZloss,
                                                      const char *reduction,
                                                      int64_t ignoreIndex,
                                                      double labelSmoothing,
                                                      double lseSquareScaleForZloss,
                                                      aclTensor *gradInput,
                                                      uint64_t *workspaceSize,
                                                      aclOpExecutor **executor);

// Queues the work that `aclnnCrossEntropyLossGradGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnCrossEntropyLossGrad(void *workspace,
                                      uint64_t workspaceSize,
                                      aclOpExecutor *executor,
                                      aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CROSS_ENTROPY_LOSS_GRAD_H_ */
