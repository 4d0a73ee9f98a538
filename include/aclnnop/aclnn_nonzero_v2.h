/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_NONZERO_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_NONZERO_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The coordinates of the elements that are not zero, as `[dims, count]`.
aclnnStatus aclnnNonzeroV2GetWorkspaceSize(const aclTensor *self,
                                           aclTensor *out,
                                           uint64_t *workspaceSize,
                                           aclOpExecutor **executor);

// Queues the work that `aclnnNonzeroV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnNonzeroV2(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_NONZERO_V2_H_ */
