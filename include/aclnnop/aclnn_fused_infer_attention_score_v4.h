/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FUSED_INFER_ATTENTION_SCORE_V4_H_
#define SOFTACL_ACLNNOP_ACLNN_FUSED_INFER_ATTENTION_SCORE_V4_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnFusedInferAttentionScoreV3` with one more score for each head in `learnableSink`.
aclnnStatus aclnnFusedInferAttentionScoreV4GetWorkspaceSize(const aclTensor *query,
                                                            const aclTensorList *key,
                                                            const aclTensorList *value,
                                                            const aclTensor *pseShift,
                                                            const aclTensor *attenMask,
                                                            const aclIntArray *actualSeqQlen,
                                                            const aclIntArray *actualSeqKvlen,
                                                            const aclTensor *dequantScale1,
                                                            const aclTensor *quantScale1,
                                                            const aclTensor *dequantScale2,
                                                            const aclTensor *quantScaleOut,
                                                            const aclTensor *quantOffsetOut,
                                                            const aclTensor *antiquantScale,
                                                            const aclTensor *antiquantOffset,
                                                            const aclTensor *blockTable,
                                                            const aclTensor *queryPaddingSize,
                                                            const aclTensor *kvPaddingSize,
                                                            const aclTensor *dequantScaleKey,
                                                            const aclTensor *dequantOffsetKey,
                                                            const aclTensor *dequantScaleValue,
                                                            const aclTensor *dequantOffsetValue,
                                                            const aclTensor *keySharedPrefix,
                                                            const aclTensor *valueSharedPrefix,
                                                            const aclIntArray *actualSharedPrefixLen,
                                                            const aclTensor *queryRope,
                                                            const aclTensor *keyRope,
                                                            const aclTensor *dequantScaleKeyRope,
                                                            const aclTensor *dequantScaleQuery,
                                                            const aclTensor *learnableSink,
                                                            int64_t numQueryHeads,
                                                            double softmaxScale,
                                                            int64_t preTokens,
                                                            int64_t nextTokens,
                                                            const char *inputLayout,
                                                            int64_t numKeyValueHeads,
                                                            int64_t sparseMode,
                                                            int64_t innerPrecise,
                                                            int64_t blockSize,
                                                            int64_t antiquantMode,
                                                            bool returnSoftmaxLse,
                                                            int64_t keyQuantMode,
                                                            int64_t valueQuantMode,
                                                            int64_t queryQuantMode,
                                                            aclTensor *out,
                                                            aclTensor *softmaxLse,
                                                            uint64_t *workspaceSize,
                                                            aclOpExecutor **executor);

// Queues the work that `aclnnFusedInferAttentionScoreV4GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnFusedInferAttentionScoreV4(void *workspace,
                                            uint64_t workspaceSize,
                                            aclOpExecutor *executor,
                                            aclrtStream stream);

// `aclnnFusedInferAttentionScoreV4GetWorkspaceSize`. The size is enough for any lengths of the sequences.
aclnnStatus aclnnFusedInferAttentionScoreV4GetMaxWorkspaceSize(const aclTensor *query,
                                                               const aclTensorList *key,
                                                               const aclTensorList *value,
                                                               const aclTensor *pseShift,
                                                               const aclTensor *attenMask,
                                                               const aclIntArray *actualSeqQlen,
                                                               const aclIntArray *actualSeqKvlen,
                                                               const aclTensor *dequantScale1,
                                                               const aclTensor *quantScale1,
                                                               const aclTensor *dequantScale2,
                                                               const aclTensor *quantScaleOut,
                                                               const aclTensor *quantOffsetOut,
                                                               const aclTensor *antiquantScale,
                                                               const aclTensor *antiquantOffset,
                                                               const aclTensor *blockTable,
                                                               const aclTensor *queryPaddingSize,
                                                               const aclTensor *kvPaddingSize,
                                                               const aclTensor *dequantScaleKey,
                                                               const aclTensor *dequantOffsetKey,
                                                               const aclTensor *dequantScaleValue,
                                                               const aclTensor *dequantOffsetValue,
                                                               const aclTensor *keySharedPrefix,
                                                               const aclTensor *valueSharedPrefix,
                                                               const aclIntArray *actualSharedPrefixLen,
                                                               const aclTensor *queryRope,
                                                               const aclTensor *keyRope,
                                                               const aclTensor *dequantScaleKeyRope,
                                                               const aclTensor *dequantScaleQuery,
                                                               const aclTensor *learnableSink,
                                                               int64_t numQueryHeads,
                                                               double softmaxScale,
                                                               int64_t preTokens,
                                                               int64_t nextTokens,
                                                               const char *inputLayout,
                                                               int64_t numKeyValueHeads,
                                                               int64_t sparseMode,
                                                               int64_t innerPrecise,
                                                               int64_t blockSize,
                                                               int64_t antiquantMode,
                                                               bool returnSoftmaxLse,
                                                               int64_t keyQuantMode,
                                                               int64_t valueQuantMode,
                                                               int64_t queryQuantMode,
                                                               aclTensor *out,
                                                               aclTensor *softmaxLse,
                                                               uint64_t *workspaceSize,
                                                               aclOpExecutor **executor);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FUSED_INFER_ATTENTION_SCORE_V4_H_ */
