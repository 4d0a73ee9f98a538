/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BITWISE_OR_SCALAR_H_
#define SOFTACL_ACLNNOP_ACLNN_BITWISE_OR_SCALAR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnBitwiseOrTensor`, with a scalar for `other`.
aclnnStatus aclnnBitwiseOrScalarGetWorkspaceSize(const aclTensor *self,
                                                 const aclScalar *other,
                                                 aclTensor *out,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnBitwiseOrScalarGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnBitwiseOrScalar(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BITWISE_OR_SCALAR_H_ */
