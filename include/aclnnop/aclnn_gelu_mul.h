/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GELU_MUL_H_
#define SOFTACL_ACLNNOP_ACLNN_GELU_MUL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `gelu(a) * b`, where `a` and `b` are the halves of the last axis. `approximate` is "none" or "tanh".
aclnnStatus aclnnGeluMulGetWorkspaceSize(const aclTensor *input,
                                         const char *approximate,
                                         aclTensor *out,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnGeluMulGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGeluMul(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GELU_MUL_H_ */
