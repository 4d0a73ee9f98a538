/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_INVERSE_H_
#define SOFTACL_ACLNNOP_ACLNN_INVERSE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The inverse of each matrix. The task fails if one is singular.
aclnnStatus aclnnInverseGetWorkspaceSize(const aclTensor *self,
                                         aclTensor *out,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnInverseGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInverse(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_INVERSE_H_ */
