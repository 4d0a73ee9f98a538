/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GRU_H_
#define SOFTACL_ACLNNOP_ACLNN_GRU_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Layers of gated recurrent units, with the limits of `aclnnLSTM`.
aclnnStatus aclnnGRUGetWorkspaceSize(const aclTensor *input,
                                     const aclTensorList *params,
                                     const aclTensor *hx,
                                     const aclTensor *batchSizes,
                                     bool hasBiases,
                                     int64_t numLayers,
                                     double dropout,
                                     bool train,
                                     bool bidirectional,
                                     bool batchFirst,
                                     aclTensor *out,
                                     aclTensor *hy,
                                     aclTensorList *r,
                                     aclTensorList *z,
                                     aclTensorList *n,
                                     aclTensorList *hn,
                                     aclTensorList *h,
                                     uint64_t *workspaceSize,
                                     aclOpExecutor **executor);

// Queues the work that `aclnnGRUGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGRU(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GRU_H_ */
