/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MOE_COMPUTE_EXPERT_TOKENS_H_
#define SOFTACL_ACLNNOP_ACLNN_MOE_COMPUTE_EXPERT_TOKENS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// For each expert, the number of entries that are at most that expert.
aclnnStatus aclnnMoeComputeExpertTokensGetWorkspaceSize(const aclTensor *sortedExpertForSourceRow,
                                                        int64_t numExpert,
                                                        aclTensor *out,
                                                        uint64_t *workspaceSize,
                                                        aclOpExecutor **executor);

// Queues the work that `aclnnMoeComputeExpertTokensGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMoeComputeExpertTokens(void *workspace,
                                        uint64_t workspaceSize,
                                        aclOpExecutor *executor,
                                        aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MOE_COMPUTE_EXPERT_TOKENS_H_ */
