/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GRU_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_GRU_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradients of `aclnnGRU`.
aclnnStatus aclnnGRUBackwardGetWorkspaceSize(const aclTensor *input,
                                             const aclTensorList *params,
                                             const aclTensor *hx,
                                             const aclTensor *gradY,
                                             const aclTensor *gradHy,
                                             const aclTensorList *r,
                                             const aclTensorList *z,
                                             const aclTensorList *n,
                                             const aclTensorList *hn,
                                             const aclTensorList *h,
                                             const aclTensor *batchSizes,
                                             bool hasBiases,
                                             int64_t numLayers,
                                             bool bidirectional,
                                             bool batchFirst,
                                             aclTensor *gradInput,
                                             aclTensor *gradHx,
                                             aclTensorList *gradParams,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnGRUBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGRUBackward(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GRU_BACKWARD_H_ */
