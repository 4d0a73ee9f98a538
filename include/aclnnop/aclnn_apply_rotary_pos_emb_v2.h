/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_APPLY_ROTARY_POS_EMB_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_APPLY_ROTARY_POS_EMB_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Rotates `query` and `key` in place. `layout` is 1 to 4, and `rotaryMode` is "half", "interleave" or "quarter".
aclnnStatus aclnnApplyRotaryPosEmbV2GetWorkspaceSize(aclTensor *query,
                                                     aclTensor *key,
                                                     const aclTensor *cos,
                                                     const aclTensor *sin,
                                                     int64_t layout,
                                                     const char *rotaryMode,
                                                     uint64_t *workspaceSize,
                                                     aclOpExecutor **executor);

// Queues the work that `aclnnApplyRotaryPosEmbV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnApplyRotaryPosEmbV2(void *workspace,
                                     uint64_t workspaceSize,
                                     aclOpExecutor *executor,
                                     aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_APPLY_ROTARY_POS_EMB_V2_H_ */
