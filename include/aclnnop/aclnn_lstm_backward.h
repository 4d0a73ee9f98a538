/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_LSTM_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_LSTM_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradients of `aclnnLSTM`. All are written, whatever `outputMask` says.
aclnnStatus aclnnLstmBackwardGetWorkspaceSize(const aclTensor *input,
                                              const aclTensorList *hx,
                                              const aclTensorList *params,
                                              const aclTensor *gradY,
                                              const aclTensor *gradHy,
                                              const aclTensor *gradCy,
                                              const aclTensorList *i,
                                              const aclTensorList *j,
                                              const aclTensorList *f,
                                              const aclTensorList *o,
                                              const aclTensorList *h,
                                              const aclTensorList *c,
                                              const aclTensorList *tanhC,
                                              const aclTensor *batchSizes,
                                              bool hasBiases,
                                              int64_t numLayers,
                                              double dropout,
                                              bool train,
                                              bool bidirectional,
                                              bool batchFirst,
                                              const aclBoolArray *outputMask,
                                              aclTensor *gradInput,
                                              aclTensor *gradHx,
                                              aclTensor *gradCx,
                                              aclTensorList *gradParams,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnLstmBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnLstmBackward(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_LSTM_BACKWARD_H_ */
