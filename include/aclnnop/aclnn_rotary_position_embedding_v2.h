/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ROTARY_POSITION_EMBEDDING_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_ROTARY_POSITION_EMBEDDING_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnRotaryPositionEmbedding`. With a matrix in `rotate`, `rotated(x)` is `x @ rotate`.
aclnnStatus aclnnRotaryPositionEmbeddingV2GetWorkspaceSize(const aclTensor *x,
                                                           const aclTensor *cos,
                                                           const aclTensor *sin,
                                                           int64_t mode,
                                                           const aclTensor *rotate,
                                                           aclTensor *out,
                                                           uint64_t *workspaceSize,
                                                           aclOpExecutor **executor);

// Queues the work that `aclnnRotaryPositionEmbeddingV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRotaryPositionEmbeddingV2(void *workspace,
                                           uint64_t workspaceSize,
                                           aclOpExecutor *executor,
                                           aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ROTARY_POSITION_EMBEDDING_V2_H_ */
