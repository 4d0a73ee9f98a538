/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ROTARY_POSITION_EMBEDDING_H_
#define SOFTACL_ACLNNOP_ACLNN_ROTARY_POSITION_EMBEDDING_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `x * cos + rotated(x) * sin`. `mode` is 0 for halves, 1 for neighbours, 2 for quarters, and 3 for neighbours that move
// to the two halves.
aclnnStatus aclnnRotaryPositionEmbeddingGetWorkspaceSize(const aclTensor *x,
                                                         const aclTensor *cos,
                                                         const aclTensor *sin,
                                                         int64_t mode,
                                                         const aclTensor *out,
                                                         uint64_t *workspaceSize,
                                                         aclOpExecutor **executor);

// Queues the work that `aclnnRotaryPositionEmbeddingGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRotaryPositionEmbedding(void *workspace,
                                         uint64_t workspaceSize,
                                         aclOpExecutor *executor,
                                         aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ROTARY_POSITION_EMBEDDING_H_ */
