/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FLASH_ATTENTION_VAR_LEN_SCORE_V5_H_
#define SOFTACL_ACLNNOP_ACLNN_FLASH_ATTENTION_VAR_LEN_SCORE_V5_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnFlashAttentionVarLenScore` with the arguments of all other forms, and `sink`.
aclnnStatus aclnnFlashAttentionVarLenScoreV5GetWorkspaceSize(const aclTensor *query,
                                                             const aclTensor *queryRope,
                                                             const aclTensor *key,
                                                             const aclTensor *keyRope,
                                                             const aclTensor *value,
                                                             const aclTensor *pse,
                                                             const aclTensor *dropMask,
                                                             const aclTensor *paddingMask,
                                                             const aclTensor *attenMask,
                                                             const aclTensor *sink,
                                                             const aclIntArray *prefix,
                                                             const aclIntArray *actualSeqQlen,
                                                             const aclIntArray *actualSeqKvlen,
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
                                                             const char *softmaxLayout,
                                                             aclTensor *softmaxMax,
                                                             aclTensor *softmaxSum,
                                                             aclTensor *softmaxOut,
                                                             aclTensor *attentionOut,
                                                             uint64_t *workspaceSize,
                                                             aclOpExecutor **executor);

// Queues the work that `aclnnFlashAttentionVarLenScoreV5GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnFlashAttentionVarLenScoreV5(void *workspace,
                                             uint64_t workspaceSize,
                                             aclOpExecutor *executor,
                                             aclrtStream stream);

// `aclnnFlashAttentionVarLenScoreV5GetWorkspaceSize`. The size is enough for any lengths of the sequences.
aclnnStatus aclnnFlashAttentionVarLenScoreV5GetMaxWorkspaceSize(const aclTensor *query,
                                                                const aclTensor *queryRope,
                                                                const aclTensor *key,
                                                                const aclTensor *keyRope,
                                                                const aclTensor *value,
                                                                const aclTensor *pse,
                                                                const aclTensor *dropMask,
                                                                const aclTensor *paddingMask,
                                                                const aclTensor *attenMask,
                                                                const aclTensor *sink,
                                                                const aclIntArray *prefix,
                                                                const aclIntArray *actualSeqQlen,
                                                                const aclIntArray *actualSeqKvlen,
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
                                                                const char *softmaxLayout,
                                                                aclTensor *softmaxMax,
                                                                aclTensor *softmaxSum,
                                                                aclTensor *softmaxOut,
                                                                aclTensor *attentionOut,
                                                                uint64_t *workspaceSize,
                                                                aclOpExecutor **executor);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FLASH_ATTENTION_VAR_LEN_SCORE_V5_H_ */
