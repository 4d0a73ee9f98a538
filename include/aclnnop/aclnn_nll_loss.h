/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_NLL_LOSS_H_
#define SOFTACL_ACLNNOP_ACLNN_NLL_LOSS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The negative log-likelihood of the label of each row.
aclnnStatus aclnnNLLLossGetWorkspaceSize(const aclTensor *self,
                                         const aclTensor *target,
                                         const aclTensor *weight,
                                         int64_t reduction,
                                         int64_t ignoreIndex,
                                         aclTensor *output,
                                         aclTensor *totalWeight,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnNLLLossGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnNLLLoss(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_NLL_LOSS_H_ */
