/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MOE_TOKEN_UNPERMUTE_GRAD_H_
#define SOFTACL_ACLNNOP_ACLNN_MOE_TOKEN_UNPERMUTE_GRAD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradients of `aclnnMoeTokenUnpermute`.
aclnnStatus aclnnMoeTokenUnpermuteGradGetWorkspaceSize(const aclTensor *permutedTokens,
                                                       const aclTensor *gradUnpermutedTokens,
                                                       const aclTensor *sortedIndices,
                                                       const aclTensor *probs,
                                                       bool paddedMode,
                                                       const aclIntArray *restoreShape,
                                                       aclTensor *gradPermutedTokens,
                                                       aclTensor *gradProbs,
                                                       uint64_t *workspaceSize,
                                                       aclOpExecutor **executor);

// Queues the work that `aclnnMoeTokenUnpermuteGradGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMoeTokenUnpermuteGrad(void *workspace,
                                       uint64_t workspaceSize,
                                       aclOpExecutor *executor,
                                       aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MOE_TOKEN_UNPERMUTE_GRAD_H_ */
