/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ROLL_H_
#define SOFTACL_ACLNNOP_ACLNN_ROLL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Rotates the elements along each of `dims`. Without dims, it rotates them in row-major order.
aclnnStatus aclnnRollGetWorkspaceSize(const aclTensor *self,
                                      const aclIntArray *shifts,
                                      const aclIntArray *dims,
                                      aclTensor *out,
                                      uint64_t *workspaceSize,
                                      aclOpExecutor **executor);

// Queues the work that `aclnnRollGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRoll(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ROLL_H_ */
