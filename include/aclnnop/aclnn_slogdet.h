/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SLOGDET_H_
#define SOFTACL_ACLNNOP_ACLNN_SLOGDET_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The sign of each determinant, and the logarithm of its magnitude.
aclnnStatus aclnnSlogdetGetWorkspaceSize(const aclTensor *self,
                                         aclTensor *sign,
                                         aclTensor *logAbsDet,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnSlogdetGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnSlogdet(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SLOGDET_H_ */
