/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FUSED_INFER_ATTENTION_SCORE_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_FUSED_INFER_ATTENTION_SCORE_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `softmax(scale * query @ key^T + pseShift) @ value`, over a cache that may be paged or int8. A 1 in `attenMask` hides a
// key, and a query that sees no key gives zeros. An int8 query, left padding and a shared prefix are not supported.
aclnnStatus aclnnFusedInferAttentionScoreV2GetWorkspaceSize(const aclTensor *query,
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

// Queues the work that `aclnnFusedInferAttentionScoreV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnFusedInferAttentionScoreV2(void *workspace,
                                            uint64_t workspaceSize,
                                            aclOpExecutor *executor,
                                            aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FUSED_INFER_ATTENTION_SCORE_V2_H_ */
