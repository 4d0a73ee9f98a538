/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_REPEAT_H_
#define SOFTACL_ACLNNOP_ACLNN_REPEAT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Repeats the whole tensor along each axis. `repeats` may add leading axes.
aclnnStatus aclnnRepeatGetWorkspaceSize(const aclTensor *self,
                                        const aclIntArray *repeats,
                                        aclTensor *out,
                                        uint64_t *workspaceSize,
                                        aclOpExecutor **executor);

// Queues the work that `aclnnRepeatGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRepeat(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_REPEAT_H_ */
