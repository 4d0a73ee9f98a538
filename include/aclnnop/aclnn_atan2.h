/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ATAN2_H_
#define SOFTACL_ACLNNOP_ACLNN_ATAN2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The angle of the point whose x is `other` and whose y is `self`.
aclnnStatus aclnnAtan2GetWorkspaceSize(const aclTensor *self,
                                       const aclTensor *other,
                                       aclTensor *out,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnAtan2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAtan2(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnAtan2` in place.
aclnnStatus aclnnInplaceAtan2GetWorkspaceSize(aclTensor *selfRef,
                                              const aclTensor *other,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnInplaceAtan2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceAtan2(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ATAN2_H_ */
