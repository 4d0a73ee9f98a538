/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_IS_CLOSE_H_
#define SOFTACL_ACLNNOP_ACLNN_IS_CLOSE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Whether `self` lies within `atol + rtol * abs(other)` of `other`.
aclnnStatus aclnnIsCloseGetWorkspaceSize(const aclTensor *self,
                                         const aclTensor *other,
                                         double rtol,
                                         double atol,
                                         bool equalNan,
                                         aclTensor *out,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnIsCloseGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnIsClose(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_IS_CLOSE_H_ */
