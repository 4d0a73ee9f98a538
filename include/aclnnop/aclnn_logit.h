/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_LOGIT_H_
#define SOFTACL_ACLNNOP_ACLNN_LOGIT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `log(self / (1 - self))`. `self` is first kept `eps` away from 0 and 1, unless `eps` is negative.
aclnnStatus aclnnLogitGetWorkspaceSize(const aclTensor *self,
                                       double eps,
                                       aclTensor *out,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnLogitGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnLogit(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_LOGIT_H_ */
