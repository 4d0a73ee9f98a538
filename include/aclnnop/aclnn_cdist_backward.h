/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CDIST_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_CDIST_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnCdist` for `x1`.
aclnnStatus aclnnCdistBackwardGetWorkspaceSize(const aclTensor *grad,
                                               const aclTensor *x1,
                                               const aclTensor *x2,
                                               const aclTensor *cdist,
                                               float p,
                                               aclTensor *gradInput,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnCdistBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnCdistBackward(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CDIST_BACKWARD_H_ */
