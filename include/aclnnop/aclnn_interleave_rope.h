/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_INTERLEAVE_ROPE_H_
#define SOFTACL_ACLNNOP_ACLNN_INTERLEAVE_ROPE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnRotaryPositionEmbedding` in mode 3.
aclnnStatus aclnnInterleaveRopeGetWorkspaceSize(const aclTensor *x,
                                                const aclTensor *cos,
                                                const aclTensor *sin,
                                                aclTensor *out,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnInterleaveRopeGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInterleaveRope(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_INTERLEAVE_ROPE_H_ */
