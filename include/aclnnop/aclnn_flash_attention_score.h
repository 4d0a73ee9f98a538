/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FLASH_ATTENTION_SCORE_H_
#define SOFTACL_ACLNNOP_ACLNN_FLASH_ATTENTION_SCORE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `softmax(scale * (query @ key^T + pse)) @ value`, with dropout. A 1 in `attenMask` hides a key, and a query that sees no
// key gives zeros. `sparseMode` 5 to 8 is not supported. `softmaxOut` is not written.
aclnnStatus aclnnFlashAttentionScoreGetWorkspaceSize(const aclTensor *query,
                                                     const aclTensor *key,
                                                     const aclTensor *value,
                                                     const aclTensor *pse,
                                                     const aclTensor *dropMask,
                                                     const aclTensor *paddingMask,
                                                     const aclTensor *attenMask,
                                                     const aclIntArray *prefix,
                                                     double scale,
                                                     double keepProb,
                                                     int64_t preTokens,
                                                     int64_t nextTokens,
                                                     int64_t headNum,
                                                     const char *inputLayout,
                                                     int64_t innerPrecise,
                                                     int64_t sparseMode,
                                                     aclTensor *softmaxMax,
                                                     aclTensor *softmaxSum,
                                                     aclTensor *softmaxOut,
                                                     aclTensor *attentionOut,
                                                     uint64_t *workspaceSize,
                                                     aclOpExecutor **executor);

// Queues the work that `aclnnFlashAttentionScoreGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnFlashAttentionScore(void *workspace,
                                     uint64_t workspaceSize,
                                     aclOpExecutor *executor,
                                     aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FLASH_ATTENTION_SCORE_H_ */
