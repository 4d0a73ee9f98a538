/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_LEAKY_RELU_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_LEAKY_RELU_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnLeakyRelu`. With `selfIsResult`, `self` is its result.
aclnnStatus aclnnLeakyReluBackwardGetWorkspaceSize(const aclTensor *gradOutput,
                                                   const aclTensor *self,
                                                   const aclScalar *negativeSlope,
                                                   bool selfIsResult,
                                                   aclTensor *gradInput,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnLeakyReluBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnLeakyReluBackward(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_LEAKY_RELU_BACKWARD_H_ */
