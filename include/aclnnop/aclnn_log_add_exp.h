/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_LOG_ADD_EXP_H_
#define SOFTACL_ACLNNOP_ACLNN_LOG_ADD_EXP_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `log(exp(self) + exp(other))`, without overflow.
aclnnStatus aclnnLogAddExpGetWorkspaceSize(const aclTensor *self,
                                           const aclTensor *other,
                                           aclTensor *out,
                                           uint64_t *workspaceSize,
                                           aclOpExecutor **executor);

// Queues the work that `aclnnLogAddExpGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnLogAddExp(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_LOG_ADD_EXP_H_ */
