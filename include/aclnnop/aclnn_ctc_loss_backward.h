/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CTC_LOSS_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_CTC_LOSS_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnCtcLoss`. It computes `negLogLikelihood` and `logAlpha` again, in float64.
aclnnStatus aclnnCtcLossBackwardGetWorkspaceSize(const aclTensor *grad,
                                                 const aclTensor *logProbs,
                                                 const aclTensor *targets,
                                                 const aclIntArray *inputLengths,
                                                 const aclIntArray *targetLengths,
                                                 const aclTensor *negLogLikelihood,
                                                 const aclTensor *logAlpha,
                                                 int64_t blank,
                                                 bool zeroInfinity,
                                                 aclTensor *gradInput,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnCtcLossBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnCtcLossBackward(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CTC_LOSS_BACKWARD_H_ */
