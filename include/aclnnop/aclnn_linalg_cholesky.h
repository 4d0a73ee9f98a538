/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_LINALG_CHOLESKY_H_
#define SOFTACL_ACLNNOP_ACLNN_LINALG_CHOLESKY_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The lower or upper Cholesky factor, from that triangle. The task fails unless each matrix is positive definite.
aclnnStatus aclnnLinalgCholeskyGetWorkspaceSize(const aclTensor *self,
                                                bool upper,
                                                aclTensor *out,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnLinalgCholeskyGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnLinalgCholesky(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_LINALG_CHOLESKY_H_ */
