/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FLASH_ATTENTION_SCORE_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_FLASH_ATTENTION_SCORE_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnFlashAttentionScore`. With a `pseType` of 0, `pse` is added after scaling. 2 and 3 are not supported.
aclnnStatus aclnnFlashAttentionScoreV2GetWorkspaceSize(const aclTensor *query,
                                                       const aclTensor *key,
                                                       const aclTensor *value,
                                                       const aclTensor *pse,
                                                       const aclTensor *dropMask,
                                                       const aclTensor *paddingMask,
                                                       const aclTensor *attenMask,
                                                       const aclIntArray *prefix,
                                                       const aclIntArray *qStartIdx,
                                                       const aclIntArray *kvStartIdx,
                                                       double scale,
                                                       double keepProb,
                                                       int64_t preTokens,
                                                       int64_t nextTokens,
                                                       int64_t headNum,
                                                       const char *inputLayout,
                                                       int64_t innerPrecise,
                                                       int64_t sparseMode,
                                                       int64_t pseType,
                                                       aclTensor *softmaxMax,
                                                       aclTensor *softmaxSum,
                                                       aclTensor *softmaxOut,
                                                       aclTensor *attentionOut,
                                                       uint64_t *workspaceSize,
                                                       aclOpExecutor **executor);

// Queues the work that `aclnnFlashAttentionScoreV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnFlashAttentionScoreV2(void *workspace,
                                       uint64_t workspaceSize,
                                       aclOpExecutor *executor,
                                       aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FLASH_ATTENTION_SCORE_V2_H_ */
