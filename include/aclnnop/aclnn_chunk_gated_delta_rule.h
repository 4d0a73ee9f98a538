/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CHUNK_GATED_DELTA_RULE_H_
#define SOFTACL_ACLNNOP_ACLNN_CHUNK_GATED_DELTA_RULE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gated delta rule over sequences that lie end to end, each from its own initial state.
aclnnStatus aclnnChunkGatedDeltaRuleGetWorkspaceSize(const aclTensor *query,
                                                     const aclTensor *key,
                                                     const aclTensor *value,
                                                     const aclTensor *beta,
                                                     const aclTensor *initialState,
                                                     const aclTensor *actualSeqLengths,
                                                     float scale,
                                                     const aclTensor *g,
                                                     aclTensor *out,
                                                     aclTensor *finalState,
                                                     uint64_t *workspaceSize,
                                                     aclOpExecutor **executor);

// Queues the work that `aclnnChunkGatedDeltaRuleGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnChunkGatedDeltaRule(void *workspace,
                                     uint64_t workspaceSize,
                                     aclOpExecutor *executor,
                                     aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CHUNK_GATED_DELTA_RULE_H_ */
