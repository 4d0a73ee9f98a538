/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ARANGE_H_
#define SOFTACL_ACLNNOP_ACLNN_ARANGE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The numbers from `start` up to, but not including, `end`.
aclnnStatus aclnnArangeGetWorkspaceSize(const aclScalar *start,
                                        const aclScalar *end,
                                        const aclScalar *step,
                                        aclTensor *out,
                                        uint64_t *workspaceSize,
                                        aclOpExecutor **executor);

// Queues the work that `aclnnArangeGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnArange(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ARANGE_H_ */
