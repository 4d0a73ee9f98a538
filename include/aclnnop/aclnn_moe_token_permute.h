/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MOE_TOKEN_PERMUTE_H_
#define SOFTACL_ACLNNOP_ACLNN_MOE_TOKEN_PERMUTE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Copies each token for each of its experts in `indices`, sorted by expert. `sortedIndices` gives each choice's slot.
aclnnStatus aclnnMoeTokenPermuteGetWorkspaceSize(const aclTensor *tokens,
                                                 const aclTensor *indices,
                                                 int64_t actualNumOutTokens,
                                                 bool paddedMode,
                                                 aclTensor *permutedTokens,
                                                 aclTensor *sortedIndices,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnMoeTokenPermuteGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMoeTokenPermute(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MOE_TOKEN_PERMUTE_H_ */
