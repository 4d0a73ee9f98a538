/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FLOOR_DIVIDES_H_
#define SOFTACL_ACLNNOP_ACLNN_FLOOR_DIVIDES_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnFloorDivide`, with a scalar for `other`.
aclnnStatus aclnnFloorDividesGetWorkspaceSize(const aclTensor *self,
                                              const aclScalar *other,
                                              aclTensor *out,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnFloorDividesGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnFloorDivides(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnFloorDivides` in place.
aclnnStatus aclnnInplaceFloorDividesGetWorkspaceSize(aclTensor *selfRef,
                                                     const aclScalar *other,
                                                     uint64_t *workspaceSize,
                                                     aclOpExecutor **executor);

// Queues the work that `aclnnInplaceFloorDividesGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceFloorDivides(void *workspace,
                                     uint64_t workspaceSize,
                                     aclOpExecutor *executor,
                                     aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FLOOR_DIVIDES_H_ */
