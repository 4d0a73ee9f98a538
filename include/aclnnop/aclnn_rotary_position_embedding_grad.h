/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ROTARY_POSITION_EMBEDDING_GRAD_H_
#define SOFTACL_ACLNNOP_ACLNN_ROTARY_POSITION_EMBEDDING_GRAD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradients of `aclnnRotaryPositionEmbedding`. Without `x`, `dcos` and `dsin` are not written.
aclnnStatus aclnnRotaryPositionEmbeddingGradGetWorkspaceSize(const aclTensor *dy,
                                                             const aclTensor *cos,
                                                             const aclTensor *sin,
                                                             const aclTensor *x,
                                                             int64_t mode,
                                                             aclTensor *dx,
                                                             aclTensor *dcos,
                                                             aclTensor *dsin,
                                                             uint64_t *workspaceSize,
                                                             aclOpExecutor **executor);

// Queues the work that `aclnnRotaryPositionEmbeddingGradGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRotaryPositionEmbeddingGrad(void *workspace,
                                             uint64_t workspaceSize,
                                             aclOpExecutor *executor,
                                             aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ROTARY_POSITION_EMBEDDING_GRAD_H_ */
