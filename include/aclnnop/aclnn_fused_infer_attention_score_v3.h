/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FUSED_INFER_ATTENTION_SCORE_V3_H_
#define SOFTACL_ACLNNOP_ACLNN_FUSED_INFER_ATTENTION_SCORE_V3_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnFusedInferAttentionScoreV2` with more columns of the query and the key in `queryRope` and `keyRope`.
aclnnStatus aclnnFusedInferAttentionScoreV3GetWorkspaceSize(const aclTensor *query,
                                                            const aclTensorList *key,
                                                            const aclTensorList *value,
                                                            const aclTensor *pseShift,
                                                            const aclTensor *attenMask,
                                                            const aclIntArray *actualSeqLengths,
                                                            const aclIntArray *actualSeqLengthsKv,
                                                            const aclTensor *dequantScale1,
                                                            const aclTensor *quantScale1,
                                                            const aclTensor *dequantScale2,
                                                            const aclTensor *quantScale2,
                                                            const aclTensor *quantOffset2,
                                                            const aclTensor *antiquantScale,
                                                            const aclTensor *antiquantOffset,
                                                            const aclTensor *blockTable,
                                                            const aclTensor *queryPaddingSize,
                                                            const aclTensor *kvPaddingSize,
                                                            const aclTensor *keyAntiquantScale,
                                                            const aclTensor *keyAntiquantOffset,
                                                            const aclTensor *valueAntiquantScale,
                                                            const aclTensor *valueAntiquantOffset,
                                                            const aclTensor *keySharedPrefix,
                                                            const aclTensor *valueSharedPrefix,
                                                            const aclIntArray *actualSharedPrefixLen,
                                                            const aclTensor *queryRope,
                                                            const aclTensor *keyRope,
                                                            const aclTensor *keyRopeAntiquantScale,
                                                            int64_t numHeads,
                                                            double scale,
                                                            int64_t preTokens,
                                                            int64_t nextTokens,
                                                            const char *inputLayout,
                                                            int64_t numKeyValueHeads,
                                                            int64_t sparseMode,
                                                            int64_t innerPrecise,
                                                            int64_t blockSize,
                                                            int64_t antiquantMode,
                                                            bool softmaxLseFlag,
                                                            int64_t keyAntiquantMode,
                                                            int64_t valueAntiquantMode,
                                                            aclTensor *output,
                                                            aclTensor *softmaxLse,
                                                            uint64_t *workspaceSize,
                                                            aclOpExecutor **executor);

// Queues the work that `aclnnFusedInferAttentionScoreV3GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnFusedInferAttentionScoreV3(void *workspace,
                                            uint64_t workspaceSize,
                                            aclOpExecutor *executor,
                                            aclrtStream stream);

// `aclnnFusedInferAttentionScoreV3GetWorkspaceSize`. The size is enough for any lengths of the sequences.
aclnnStatus aclnnFusedInferAttentionScoreV3GetMaxWorkspaceSize(const aclTensor *query,
                                                               const aclTensorList *key,
                                                               const aclTensorList *value,
                                                               const aclTensor *pseShift,
                                                               const aclTensor *attenMask,
                                                               const aclIntArray *actualSeqLengths,
                                                               const aclIntArray *actualSeqLengthsKv,
                                                               const aclTensor *dequantScale1,
                                                               const aclTensor *quantScale1,
                                                               const aclTensor *dequantScale2,
                                                               const aclTensor *quantScale2,
                                                               const aclTensor *quantOffset2,
                                                               const aclTensor *antiquantScale,
                                                               const aclTensor *antiquantOffset,
                                                               const aclTensor *blockTable,
                                                               const aclTensor *queryPaddingSize,
                                                               const aclTensor *kvPaddingSize,
                                                               const aclTensor *keyAntiquantScale,
                                                               const aclTensor *keyAntiquantOffset,
                                                               const aclTensor *valueAntiquantScale,
                                                               const aclTensor *valueAntiquantOffset,
                                                               const aclTensor *keySharedPrefix,
                                                               const aclTensor *valueSharedPrefix,
                                                               const aclIntArray *actualSharedPrefixLen,
                                                               const aclTensor *queryRope,
                                                               const aclTensor *keyRope,
                                                               const aclTensor *keyRopeAntiquantScale,
                                                               int64_t numHeads,
                                                               double scale,
                                                               int64_t preTokens,
                                                               int64_t nextTokens,
                                                               const char *inputLayout,
                                                               int64_t numKeyValueHeads,
                                                               int64_t sparseMode,
                                                               int64_t innerPrecise,
                                                               int64_t blockSize,
                                                               int64_t antiquantMode,
                                                               bool softmaxLseFlag,
                                                               int64_t keyAntiquantMode,
                                                               int64_t valueAntiquantMode,
                                                               aclTensor *output,
                                                               aclTensor *softmaxLse,
                                                               uint64_t *workspaceSize,
                                                               aclOpExecutor **executor);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FUSED_INFER_ATTENTION_SCORE_V3_H_ */
