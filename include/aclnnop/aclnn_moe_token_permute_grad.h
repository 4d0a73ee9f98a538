/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MOE_TOKEN_PERMUTE_GRAD_H_
#define SOFTACL_ACLNNOP_ACLNN_MOE_TOKEN_PERMUTE_GRAD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnMoeTokenPermute`.
aclnnStatus aclnnMoeTokenPermuteGradGetWorkspaceSize(const aclTensor *gradPermutedTokens,
                                                     const aclTensor *sortedIndices,
                                                     int64_t numTopK,
                                                     bool paddedMode,
                                                     aclTensor *gradInput,
                                                     uint64_t *workspaceSize,
                                                     aclOpExecutor **executor);

// Queues the work that `aclnnMoeTokenPermuteGradGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMoeTokenPermuteGrad(void *workspace,
                                     uint64_t workspaceSize,
                                     aclOpExecutor *executor,
                                     aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MOE_TOKEN_PERMUTE_GRAD_H_ */
