/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_REMAINDER_TENSOR_SCALAR_H_
#define SOFTACL_ACLNNOP_ACLNN_REMAINDER_TENSOR_SCALAR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnRemainderTensorTensor`, with a scalar for `other`.
aclnnStatus aclnnRemainderTensorScalarGetWorkspaceSize(const aclTensor *self,
                                                       const aclScalar *other,
                                                       aclTensor *out,
                                                       uint64_t *workspaceSize,
                                                       aclOpExecutor **executor);

// Queues the work that `aclnnRemainderTensorScalarGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRemainderTensorScalar(void *workspace,
                                       uint64_t workspaceSize,
                                       aclOpExecutor *executor,
                                       aclrtStream stream);

// `aclnnRemainderTensorScalar` in place.
aclnnStatus aclnnInplaceRemainderTensorScalarGetWorkspaceSize(aclTensor *selfRef,
                                                              const aclScalar *other,
                                                              uint64_t *workspaceSize,
                                                              aclOpExecutor **executor);

// Queues the work that `aclnnInplaceRemainderTensorScalarGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceRemainderTensorScalar(void *workspace,
                                              uint64_t workspaceSize,
                                              aclOpExecutor *executor,
                                              aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_REMAINDER_TENSOR_SCALAR_H_ */
