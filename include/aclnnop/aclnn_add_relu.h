/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ADD_RELU_H_
#define SOFTACL_ACLNNOP_ACLNN_ADD_RELU_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `relu(self + alpha * other)`.
aclnnStatus aclnnAddReluGetWorkspaceSize(const aclTensor *self,
                                         const aclTensor *other,
                                         const aclScalar *alpha,
                                         aclTensor *out,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnAddReluGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAddRelu(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnAddRelu` in place.
aclnnStatus aclnnInplaceAddReluGetWorkspaceSize(aclTensor *selfRef,
                                                const aclTensor *other,
                                                const aclScalar *alpha,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnInplaceAddReluGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceAddRelu(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ADD_RELU_H_ */
