/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_LEAKY_RELU_H_
#define SOFTACL_ACLNNOP_ACLNN_LEAKY_RELU_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `out` is `self` where that is positive, and `negativeSlope * self` elsewhere.
aclnnStatus aclnnLeakyReluGetWorkspaceSize(const aclTensor *self,
                                           const aclScalar *negativeSlope,
                                           aclTensor *out,
                                           uint64_t *workspaceSize,
                                           aclOpExecutor **executor);

// Queues the work that `aclnnLeakyReluGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnLeakyRelu(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnLeakyRelu` in place.
aclnnStatus aclnnInplaceLeakyReluGetWorkspaceSize(aclTensor *selfRef,
                                                  const aclScalar *negativeSlope,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnInplaceLeakyReluGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceLeakyRelu(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_LEAKY_RELU_H_ */
