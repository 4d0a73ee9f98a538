/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FLOOR_DIVIDE_H_
#define SOFTACL_ACLNNOP_ACLNN_FLOOR_DIVIDE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The quotient, rounded down. The task fails if an integer divisor is 0.
aclnnStatus aclnnFloorDivideGetWorkspaceSize(const aclTensor *self,
                                             const aclTensor *other,
                                             aclTensor *out,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnFloorDivideGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnFloorDivide(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnFloorDivide` in place.
aclnnStatus aclnnInplaceFloorDivideGetWorkspaceSize(aclTensor *selfRef,
                                                    const aclTensor *other,
                                                    uint64_t *workspaceSize,
                                                    aclOpExecutor **executor);

// Queues the work that `aclnnInplaceFloorDivideGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceFloorDivide(void *workspace,
                                    uint64_t workspaceSize,
                                    aclOpExecutor *executor,
                                    aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FLOOR_DIVIDE_H_ */
