/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_INCRE_FLASH_ATTENTION_V4_H_
#define SOFTACL_ACLNNOP_ACLNN_INCRE_FLASH_ATTENTION_V4_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnFusedInferAttentionScoreV2` for one new token. `actualSeqLengths` counts the keys.
aclnnStatus aclnnIncreFlashAttentionV4GetWorkspaceSize(const aclTensor *query,
                                                       const aclTensorList *key,
                                                       const aclTensorList *value,
                                                       const aclTensor *pseShift,
                                                       const aclTensor *attenMask,
                                                       const aclIntArray *actualSeqLengths,
                                                       const aclTensor *dequantScale1,
                                                       const aclTensor *quantScale1,
                                                       const aclTensor *dequantScale2,
                                                       const aclTensor *quantScale2,
                                                       const aclTensor *quantOffset2,
                                                       const aclTensor *antiquantScale,
                                                       const aclTensor *antiquantOffset,
                                                       const aclTensor *blockTable,
                                                       const aclTensor *kvPaddingSize,
                                                       int64_t numHeads,
                                                       double scaleValue,
                                                       const char *inputLayout,
                                                       int64_t numKeyValueHeads,
                                                       int64_t blockSize,
                                                       int64_t innerPrecise,
                                                       aclTensor *out,
                                                       uint64_t *workspaceSize,
                                                       aclOpExecutor **executor);

// Queues the work that `aclnnIncreFlashAttentionV4GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnIncreFlashAttentionV4(void *workspace,
                                       uint64_t workspaceSize,
                                       aclOpExecutor *executor,
                                       aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_INCRE_FLASH_ATTENTION_V4_H_ */
