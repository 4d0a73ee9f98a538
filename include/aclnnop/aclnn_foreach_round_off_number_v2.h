/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_ROUND_OFF_NUMBER_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_ROUND_OFF_NUMBER_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Rounds each member. `roundMode` is 1 for nearest, 2 for down, 3 for up and 5 for towards zero. 7 keeps the fraction.
aclnnStatus aclnnForeachRoundOffNumberV2GetWorkspaceSize(const aclTensorList *self,
                                                         const aclScalar *roundMode,
                                                         aclTensorList *out,
                                                         uint64_t *workspaceSize,
                                                         aclOpExecutor **executor);

// Queues the work that `aclnnForeachRoundOffNumberV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachRoundOffNumberV2(void *workspace,
                                         uint64_t workspaceSize,
                                         aclOpExecutor *executor,
                                         aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_ROUND_OFF_NUMBER_V2_H_ */
