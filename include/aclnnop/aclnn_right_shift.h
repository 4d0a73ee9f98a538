/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_RIGHT_SHIFT_H_
#define SOFTACL_ACLNNOP_ACLNN_RIGHT_SHIFT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Shifts the bits of `self` right by `other` places, and keeps its sign.
aclnnStatus aclnnRightShiftGetWorkspaceSize(const aclTensor *self,
                                            const aclTensor *other,
                                            aclTensor *out,
                                            uint64_t *workspaceSize,
                                            aclOpExecutor **executor);

// Queues the work that `aclnnRightShiftGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRightShift(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_RIGHT_SHIFT_H_ */
