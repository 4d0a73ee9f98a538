/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_LOGIT_GRAD_H_
#define SOFTACL_ACLNNOP_ACLNN_LOGIT_GRAD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnLogit`.
aclnnStatus aclnnLogitGradGetWorkspaceSize(const aclTensor *self,
                                           const aclTensor *gradOutput,
                                           double eps,
                                           aclTensor *gradInput,
                                           uint64_t *workspaceSize,
                                           aclOpExecutor **executor);

// Queues the work that `aclnnLogitGradGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnLogitGrad(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_LOGIT_GRAD_H_ */
