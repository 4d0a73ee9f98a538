/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_PERMUTE_H_
#define SOFTACL_ACLNNOP_ACLNN_PERMUTE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Axis `i` of the result is axis `dims[i]` of `self`.
aclnnStatus aclnnPermuteGetWorkspaceSize(const aclTensor *self,
                                         const aclIntArray *dims,
                                         aclTensor *out,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnPermuteGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnPermute(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_PERMUTE_H_ */
