/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_REMAINDER_SCALAR_TENSOR_H_
#define SOFTACL_ACLNNOP_ACLNN_REMAINDER_SCALAR_TENSOR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnRemainderTensorTensor`, with a scalar for `self`.
aclnnStatus aclnnRemainderScalarTensorGetWorkspaceSize(const aclScalar *self,
                                                       const aclTensor *other,
                                                       aclTensor *out,
                                                       uint64_t *workspaceSize,
                                                       aclOpExecutor **executor);

// Queues the work that `aclnnRemainderScalarTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRemainderScalarTensor(void *workspace,
                                       uint64_t workspaceSize,
                                       aclOpExecutor *executor,
                                       aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_REMAINDER_SCALAR_TENSOR_H_ */
