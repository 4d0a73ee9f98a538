/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_EMBEDDING_BAG_H_
#define SOFTACL_ACLNNOP_ACLNN_EMBEDDING_BAG_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The sum (`mode` 0), mean (1) or maximum (2) of the rows in each bag of indices.
aclnnStatus aclnnEmbeddingBagGetWorkspaceSize(const aclTensor *weight,
                                              const aclTensor *indices,
                                              const aclTensor *offsets,
                                              bool scaleGradByFreq,
                                              int64_t mode,
                                              bool sparse,
                                              const aclTensor *perSampleWeights,
                                              bool includeLastOffset,
                                              int64_t paddingIdx,
                                              aclTensor *output,
                                              aclTensor *offset2bag,
                                              aclTensor *bagSize,
                                              aclTensor *maxIndices,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnEmbeddingBagGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnEmbeddingBag(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_EMBEDDING_BAG_H_ */
