/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MULTILABEL_MARGIN_LOSS_H_
#define SOFTACL_ACLNNOP_ACLNN_MULTILABEL_MARGIN_LOSS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The hinge loss of rows that have several labels, which end at the first -1.
aclnnStatus aclnnMultilabelMarginLossGetWorkspaceSize(const aclTensor *self,
                                                      const aclTensor *target,
                                                      int64_t reduction,
                                                      aclTensor *output,
                                                      aclTensor *isTarget,
                                                      uint64_t *workspaceSize,
                                                      aclOpExecutor **executor);

// Queues the work that `aclnnMultilabelMarginLossGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMultilabelMarginLoss(void *workspace,
                                      uint64_t workspaceSize,
                                      aclOpExecutor *executor,
                                      aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MULTILABEL_MARGIN_LOSS_H_ */
