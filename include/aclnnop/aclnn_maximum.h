/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MAXIMUM_H_
#define SOFTACL_ACLNNOP_ACLNN_MAXIMUM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The larger of each pair, or NaN if either is.
aclnnStatus aclnnMaximumGetWorkspaceSize(const aclTensor *self,
                                         const aclTensor *other,
                                         aclTensor *out,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnMaximumGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMaximum(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MAXIMUM_H_ */
