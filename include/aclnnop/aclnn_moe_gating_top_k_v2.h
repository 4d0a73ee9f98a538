/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MOE_GATING_TOP_K_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_MOE_GATING_TOP_K_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnMoeGatingTopK`. With `inputIds` and `tid2eid`, a token's experts are its row of that table.
aclnnStatus aclnnMoeGatingTopKV2GetWorkspaceSize(const aclTensor *x,
                                                 const aclTensor *bias,
                                                 const aclTensor *inputIds,
                                                 const aclTensor *tid2eid,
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

// Queues the work that `aclnnMoeGatingTopKV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMoeGatingTopKV2(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MOE_GATING_TOP_K_V2_H_ */
