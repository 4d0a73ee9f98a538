/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_THNN_FUSED_LSTM_CELL_H_
#define SOFTACL_ACLNNOP_ACLNN_THNN_FUSED_LSTM_CELL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// One step of an LSTM, from the two products for its gates. `storage` gets the activated gates.
aclnnStatus aclnnThnnFusedLstmCellGetWorkspaceSize(const aclTensor *inputGates,
                                                   const aclTensor *hiddenGates,
                                                   const aclTensor *cx,
                                                   const aclTensor *inputBias,
                                                   const aclTensor *hiddenBias,
                                                   aclTensor *hout,
                                                   aclTensor *cout,
                                                   aclTensor *storage,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnThnnFusedLstmCellGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnThnnFusedLstmCell(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_THNN_FUSED_LSTM_CELL_H_ */
