/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_L1_LOSS_H_
#define SOFTACL_ACLNNOP_ACLNN_L1_LOSS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The absolute differences, with their mean or sum if `reduction` is 1 or 2.
aclnnStatus aclnnL1LossGetWorkspaceSize(const aclTensor *self,
                                        const aclTensor *target,
                                        int64_t reduction,
                                        aclTensor *out,
                                        uint64_t *workspaceSize,
                                        aclOpExecutor **executor);

// Queues the work that `aclnnL1LossGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnL1Loss(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_L1_LOSS_H_ */
