/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SOFTSHRINK_H_
#define SOFTACL_ACLNNOP_ACLNN_SOFTSHRINK_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Moves `self` towards zero by at most `lambd`.
aclnnStatus aclnnSoftshrinkGetWorkspaceSize(const aclTensor *self,
                                            const aclScalar *lambd,
                                            aclTensor *out,
                                            uint64_t *workspaceSize,
                                            aclOpExecutor **executor);

// Queues the work that `aclnnSoftshrinkGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnSoftshrink(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SOFTSHRINK_H_ */
