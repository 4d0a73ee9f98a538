/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_RECURRENT_GATED_DELTA_RULE_H_
#define SOFTACL_ACLNNOP_ACLNN_RECURRENT_GATED_DELTA_RULE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gated delta rule, which writes the state after each token to that token's entry of `ssmStateIndices`. A sequence
// starts from the entry of its last accepted token.
aclnnStatus aclnnRecurrentGatedDeltaRuleGetWorkspaceSize(const aclTensor *query,
                                                         const aclTensor *key,
                                                         const aclTensor *value,
                                                         const aclTensor *beta,
                                                         aclTensor *state,
                                                         const aclTensor *actualSeqLengths,
                                                         const aclTensor *ssmStateIndices,
                                                         const aclTensor *g,
                                                         const aclTensor *gk,
                                                         const aclTensor *numAcceptedTokens,
                                                         float scale,
                                                         aclTensor *out,
                                                         uint64_t *workspaceSize,
                                                         aclOpExecutor **executor);

// Queues the work that `aclnnRecurrentGatedDeltaRuleGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRecurrentGatedDeltaRule(void *workspace,
                                         uint64_t workspaceSize,
                                         aclOpExecutor *executor,
                                         aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_RECURRENT_GATED_DELTA_RULE_H_ */
