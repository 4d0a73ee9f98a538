/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_PROMPT_FLASH_ATTENTION_V3_H_
#define SOFTACL_ACLNNOP_ACLNN_PROMPT_FLASH_ATTENTION_V3_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnFusedInferAttentionScoreV2` for a prompt.
aclnnStatus aclnnPromptFlashAttentionV3GetWorkspaceSize(const aclTensor *query,
                                                        const aclTensor *key,
                                                        const aclTensor *value,
                                                        const aclTensor *pseShift,
                                                        const aclTensor *attenMask,
                                                        const aclIntArray *actualSeqLengths,
                                                        const aclIntArray *actualSeqLengthsKv,
                                                        const aclTensor *deqScale1,
                                                        const aclTensor *quantScale1,
                                                        const aclTensor *deqScale2,
                                                        const aclTensor *quantScale2,
                                                        const aclTensor *quantOffset2,
                                                        int64_t numHeads,
                                                        double scaleValue,
                                                        int64_t preTokens,
                                                        int64_t nextTokens,
                                                        const char *inputLayout,
                                                        int64_t numKeyValueHeads,
                                                        int64_t sparseMode,
                                                        int64_t innerPrecise,
                                                        aclTensor *out,
                                                        uint64_t *workspaceSize,
                                                        aclOpExecutor **executor);

// Queues the work that `aclnnPromptFlashAttentionV3GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnPromptFlashAttentionV3(void *workspace,
                                        uint64_t workspaceSize,
                                        aclOpExecutor *executor,
                                        aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_PROMPT_FLASH_ATTENTION_V3_H_ */
