/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_LOG_SIGMOID_FORWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_LOG_SIGMOID_FORWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnLogSigmoid`. `buffer` is not written.
aclnnStatus aclnnLogSigmoidForwardGetWorkspaceSize(const aclTensor *self,
                                                   aclTensor *out,
                                                   aclTensor *buffer,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnLogSigmoidForwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnLogSigmoidForward(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_LOG_SIGMOID_FORWARD_H_ */
