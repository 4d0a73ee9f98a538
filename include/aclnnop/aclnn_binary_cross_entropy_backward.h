/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BINARY_CROSS_ENTROPY_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_BINARY_CROSS_ENTROPY_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnBinaryCrossEntropy` in `self`.
aclnnStatus aclnnBinaryCrossEntropyBackwardGetWorkspaceSize(const aclTensor *gradOutput,
                                                            const aclTensor *self,
                                                            const aclTensor *target,
                                                            const aclTensor *weight,
                                                            int64_t reduction,
                                                            aclTensor *gradInput,
                                                            uint64_t *workspaceSize,
                                                            aclOpExecutor **executor);

// Queues the work that `aclnnBinaryCrossEntropyBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnBinaryCrossEntropyBackward(void *workspace,
                                            uint64_t workspaceSize,
                                            aclOpExecutor *executor,
                                            aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BINARY_CROSS_ENTROPY_BACKWARD_H_ */
