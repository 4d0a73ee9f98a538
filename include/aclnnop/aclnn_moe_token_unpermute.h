/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MOE_TOKEN_UNPERMUTE_H_
#define SOFTACL_ACLNNOP_ACLNN_MOE_TOKEN_UNPERMUTE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Undoes `aclnnMoeTokenPermute`, and adds up each token's rows, weighted by `probs`.
aclnnStatus aclnnMoeTokenUnpermuteGetWorkspaceSize(const aclTensor *permutedTokens,
                                                   const aclTensor *sortedIndices,
                                                   const aclTensor *probs,
                                                   bool paddedMode,
                                                   const aclIntArray *restoreShape,
                                                   aclTensor *out,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnMoeTokenUnpermuteGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMoeTokenUnpermute(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MOE_TOKEN_UNPERMUTE_H_ */
