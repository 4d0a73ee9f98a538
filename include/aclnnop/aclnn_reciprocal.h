/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_RECIPROCAL_H_
#define SOFTACL_ACLNNOP_ACLNN_RECIPROCAL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `1 / self`.
aclnnStatus aclnnReciprocalGetWorkspaceSize(const aclTensor *self,
                                            aclTensor *out,
                                            uint64_t *workspaceSize,
                                            aclOpExecutor **executor);

// Queues the work that `aclnnReciprocalGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnReciprocal(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnReciprocal` in place.
aclnnStatus aclnnInplaceReciprocalGetWorkspaceSize(aclTensor *selfRef,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnInplaceReciprocalGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceReciprocal(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_RECIPROCAL_H_ */
