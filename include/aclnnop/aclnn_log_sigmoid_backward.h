/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_LOG_SIGMOID_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_LOG_SIGMOID_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnLogSigmoid`. `buffer` is not read.
aclnnStatus aclnnLogSigmoidBackwardGetWorkspaceSize(const aclTensor *gradOutput,
                                                    const aclTensor *self,
                                                    const aclTensor *buffer,
                                                    aclTensor *gradInput,
                                                    uint64_t *workspaceSize,
                                                    aclOpExecutor **executor);

// Queues the work that `aclnnLogSigmoidBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnLogSigmoidBackward(void *workspace,
                                    uint64_t workspaceSize,
                                    aclOpExecutor *executor,
                                    aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_LOG_SIGMOID_BACKWARD_H_ */
