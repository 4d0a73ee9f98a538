/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CONV_TBC_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_CONV_TBC_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradients of `aclnnConvTbc`.
aclnnStatus aclnnConvTbcBackwardGetWorkspaceSize(const aclTensor *gradOutput,
                                                 const aclTensor *input,
                                                 const aclTensor *weight,
                                                 const aclTensor *bias,
                                                 int64_t pad,
                                                 int8_t cubeMathType,
                                                 aclTensor *gradInput,
                                                 aclTensor *gradWeight,
                                                 aclTensor *gradBias,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnConvTbcBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnConvTbcBackward(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CONV_TBC_BACKWARD_H_ */
