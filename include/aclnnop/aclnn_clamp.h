/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CLAMP_H_
#define SOFTACL_ACLNNOP_ACLNN_CLAMP_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Keeps `self` from `min` to `max`, one of which may be NULL. If they cross, the result is `max`.
aclnnStatus aclnnClampGetWorkspaceSize(const aclTensor *self,
                                       const aclScalar *min,
                                       const aclScalar *max,
                                       aclTensor *out,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnClampGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnClamp(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// Like `aclnnClamp`, with tensors for the bounds.
aclnnStatus aclnnClampTensorGetWorkspaceSize(const aclTensor *self,
                                             const aclTensor *min,
                                             const aclTensor *max,
                                             aclTensor *out,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnClampTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnClampTensor(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// Raises `self` to `min`, which is a scalar.
aclnnStatus aclnnClampMinGetWorkspaceSize(const aclTensor *self,
                                          const aclScalar *min,
                                          aclTensor *out,
                                          uint64_t *workspaceSize,
                                          aclOpExecutor **executor);

// Queues the work that `aclnnClampMinGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnClampMin(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// Lowers `self` to `max`, which is a scalar.
aclnnStatus aclnnClampMaxGetWorkspaceSize(const aclTensor *self,
                                          const aclScalar *max,
                                          aclTensor *out,
                                          uint64_t *workspaceSize,
                                          aclOpExecutor **executor);

// Queues the work that `aclnnClampMaxGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnClampMax(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnClampMax` in place.
aclnnStatus aclnnInplaceClampMaxGetWorkspaceSize(aclTensor *selfRef,
                                                 const aclScalar *max,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnInplaceClampMaxGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceClampMax(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// Raises `self` to `min`, which is a tensor.
aclnnStatus aclnnClampMinTensorGetWorkspaceSize(const aclTensor *self,
                                                const aclTensor *min,
                                                aclTensor *out,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnClampMinTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnClampMinTensor(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnClampMinTensor` in place.
aclnnStatus aclnnInplaceClampMinTensorGetWorkspaceSize(aclTensor *selfRef,
                                                       const aclTensor *min,
                                                       uint64_t *workspaceSize,
                                                       aclOpExecutor **executor);

// Queues the work that `aclnnInplaceClampMinTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceClampMinTensor(void *workspace,
                                       uint64_t workspaceSize,
                                       aclOpExecutor *executor,
                                       aclrtStream stream);

// Lowers `self` to `max`, which is a tensor.
aclnnStatus aclnnClampMaxTensorGetWorkspaceSize(const aclTensor *self,
                                                const aclTensor *max,
                                                aclTensor *out,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnClampMaxTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnClampMaxTensor(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnClampMaxTensor` in place.
aclnnStatus aclnnInplaceClampMaxTensorGetWorkspaceSize(aclTensor *selfRef,
                                                       const aclTensor *max,
                                                       uint64_t *workspaceSize,
                                                       aclOpExecutor **executor);

// Queues the work that `aclnnInplaceClampMaxTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceClampMaxTensor(void *workspace,
                                       uint64_t workspaceSize,
                                       aclOpExecutor *executor,
                                       aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CLAMP_H_ */
