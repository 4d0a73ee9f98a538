/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_THNN_FUSED_LSTM_CELL_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_THNN_FUSED_LSTM_CELL_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradients of `aclnnThnnFusedLstmCell`, whose `storage` is the `workspace` here.
aclnnStatus aclnnThnnFusedLstmCellBackwardGetWorkspaceSize(const aclTensor *gradHy,
                                                           const aclTensor *gradCy,
                                                           const aclTensor *cx,
                                                           const aclTensor *cy,
                                                           const aclTensor *workspace,
                                                           bool hasBias,
                                                           aclTensor *gradGates,
                                                           aclTensor *gradCx,
                                                           aclTensor *gradBias,
                                                           uint64_t *workspaceSize,
                                                           aclOpExecutor **executor);

// Queues the work that `aclnnThnnFusedLstmCellBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnThnnFusedLstmCellBackward(void *workspace,
                                           uint64_t workspaceSize,
                                           aclOpExecutor *executor,
                                           aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_THNN_FUSED_LSTM_CELL_BACKWARD_H_ */
