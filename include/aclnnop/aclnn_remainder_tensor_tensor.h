/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_REMAINDER_TENSOR_TENSOR_H_
#define SOFTACL_ACLNNOP_ACLNN_REMAINDER_TENSOR_TENSOR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The remainder with the sign of `other`. The task fails if an integer divisor is 0.
aclnnStatus aclnnRemainderTensorTensorGetWorkspaceSize(const aclTensor *self,
                                                       const aclTensor *other,
                                                       aclTensor *out,
                                                       uint64_t *workspaceSize,
                                                       aclOpExecutor **executor);

// Queues the work that `aclnnRemainderTensorTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRemainderTensorTensor(void *workspace,
                                       uint64_t workspaceSize,
                                       aclOpExecutor *executor,
                                       aclrtStream stream);

// `aclnnRemainderTensorTensor` in place.
aclnnStatus aclnnInplaceRemainderTensorTensorGetWorkspaceSize(aclTensor *selfRef,
                                                              const aclTensor *other,
                                                              uint64_t *workspaceSize,
                                                              aclOpExecutor **executor);

// Queues the work that `aclnnInplaceRemainderTensorTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceRemainderTensorTensor(void *workspace,
                                              uint64_t workspaceSize,
                                              aclOpExecutor *executor,
                                              aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_REMAINDER_TENSOR_TENSOR_H_ */
