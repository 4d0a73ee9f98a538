/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_XLOGY_TENSOR_H_
#define SOFTACL_ACLNNOP_ACLNN_XLOGY_TENSOR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `self * log(other)`, but 0 where `self` is 0 and `other` is not NaN.
aclnnStatus aclnnXLogYTensorGetWorkspaceSize(const aclTensor *self,
                                             const aclTensor *other,
                                             aclTensor *out,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnXLogYTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnXLogYTensor(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_XLOGY_TENSOR_H_ */
