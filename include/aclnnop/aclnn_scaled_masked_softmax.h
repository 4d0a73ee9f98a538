/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SCALED_MASKED_SOFTMAX_H_
#define SOFTACL_ACLNNOP_ACLNN_SCALED_MASKED_SOFTMAX_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The softmax of `self * scale` over the last axis, with -10000 where `mask` is true. `fixedTriuMask` hides the places
// above the diagonal instead.
aclnnStatus aclnnScaledMaskedSoftmaxGetWorkspaceSize(const aclTensor *self,
                                                     const aclTensor *mask,
                                                     double scale,
                                                     bool fixedTriuMask,
                                                     aclTensor *out,
                                                     uint64_t *workspaceSize,
                                                     aclOpExecutor **executor);

// Queues the work that `aclnnScaledMaskedSoftmaxGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnScaledMaskedSoftmax(void *workspace,
                                     uint64_t workspaceSize,
                                     aclOpExecutor *executor,
                                     aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SCALED_MASKED_SOFTMAX_H_ */
