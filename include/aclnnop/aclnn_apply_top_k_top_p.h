/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_APPLY_TOP_K_TOP_P_H_
#define SOFTACL_ACLNNOP_ACLNN_APPLY_TOP_K_TOP_P_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Keeps the `k` largest logits of each row, and of those the likeliest whose chances reach `p`. The others become minus
// infinity.
aclnnStatus aclnnApplyTopKTopPGetWorkspaceSize(const aclTensor *logits,
                                               const aclTensor *p,
                                               const aclTensor *k,
                                               aclTensor *out,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnApplyTopKTopPGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnApplyTopKTopP(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_APPLY_TOP_K_TOP_P_H_ */
