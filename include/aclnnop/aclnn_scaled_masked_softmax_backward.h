/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SCALED_MASKED_SOFTMAX_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_SCALED_MASKED_SOFTMAX_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnScaledMaskedSoftmax`.
aclnnStatus aclnnScaledMaskedSoftmaxBackwardGetWorkspaceSize(const aclTensor *yGrad,
                                                             const aclTensor *y,
                                                             const aclTensor *mask,
                                                             double scaleValue,
                                                             bool fixedTriuMask,
                                                             aclTensor *gradInput,
                                                             uint64_t *workspaceSize,
                                                             aclOpExecutor **executor);

// Queues the work that `aclnnScaledMaskedSoftmaxBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnScaledMaskedSoftmaxBackward(void *workspace,
                                             uint64_t workspaceSize,
                                             aclOpExecutor *executor,
                                             aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SCALED_MASKED_SOFTMAX_BACKWARD_H_ */
