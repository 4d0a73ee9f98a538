/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MOE_GATING_TOP_K_H_
#define SOFTACL_ACLNNOP_ACLNN_MOE_GATING_TOP_K_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Scores the experts by softmax (`normType` 0) or sigmoid (1), and chooses `k` by score plus `bias` from the best
// `kGroup` groups. Their scores are divided by their sum for a sigmoid or a `renorm` of 1, and then scaled.
aclnnStatus aclnnMoeGatingTopKGetWorkspaceSize(const aclTensor *x,
                                               const aclTensor *bias,
                                               int64_t k,
                                               int64_t kGroup,
                                               int64_t groupCount,
                                               int64_t groupSelectMode,
                                               int64_t renorm,
                                               int64_t normType,
                                               bool outFlag,
                                               double routedScalingFactor,
                                               double eps,
                                               aclTensor *y,
                                               aclTensor *expertIdx,
                                               aclTensor *out,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnMoeGatingTopKGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMoeGatingTopK(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MOE_GATING_TOP_K_H_ */
