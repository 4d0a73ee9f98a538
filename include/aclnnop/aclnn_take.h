/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_TAKE_H_
#define SOFTACL_ACLNNOP_ACLNN_TAKE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The elements at these row-major positions. A negative one counts from the end.
aclnnStatus aclnnTakeGetWorkspaceSize(const aclTensor *self,
                                      const aclTensor *index,
                                      aclTensor *out,
                                      uint64_t *workspaceSize,
                                      aclOpExecutor **executor);

// Queues the work that `aclnnTakeGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnTake(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_TAKE_H_ */
