/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_EMBEDDING_DENSE_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_EMBEDDING_DENSE_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnEmbedding`. Row `paddingIdx` gets zeros; -1 names no row.
aclnnStatus aclnnEmbeddingDenseBackwardGetWorkspaceSize(const aclTensor *gradOutput,
                                                        const aclTensor *indices,
                                                        int64_t numWeights,
                                                        int64_t paddingIdx,
                                                        bool scaleGradByFreq,
                                                        aclTensor *gradInput,
                                                        uint64_t *workspaceSize,
                                                        aclOpExecutor **executor);

// Queues the work that `aclnnEmbeddingDenseBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnEmbeddingDenseBackward(void *workspace,
                                        uint64_t workspaceSize,
                                        aclOpExecutor *executor,
                                        aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_EMBEDDING_DENSE_BACKWARD_H_ */
