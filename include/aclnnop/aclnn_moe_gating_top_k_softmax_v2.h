/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MOE_GATING_TOP_K_SOFTMAX_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_MOE_GATING_TOP_K_SOFTMAX_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnMoeGatingTopKSoftmax`. With a `renorm` of 1, the softmax is over the chosen logits alone. A `finished` row
// gets the number of experts for each index.
aclnnStatus aclnnMoeGatingTopKSoftmaxV2GetWorkspaceSize(const aclTensor *x,
                                                        const aclTensor *finished,
                                                        int64_t k,
                                                        int64_t renorm,
                                                        bool softmaxFlag,
                                                        aclTensor *y,
                                                        aclTensor *expertIdx,
                                                        aclTensor *softmaxResult,
                                                        uint64_t *workspaceSize,
                                                        aclOpExecutor **executor);

// Queues the work that `aclnnMoeGatingTopKSoftmaxV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMoeGatingTopKSoftmaxV2(void *workspace,
                                        uint64_t workspaceSize,
                                        aclOpExecutor *executor,
                                        aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MOE_GATING_TOP_K_SOFTMAX_V2_H_ */
