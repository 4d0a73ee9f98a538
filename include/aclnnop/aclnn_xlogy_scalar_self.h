/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_XLOGY_SCALAR_SELF_H_
#define SOFTACL_ACLNNOP_ACLNN_XLOGY_SCALAR_SELF_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnXLogYTensor`, with a scalar for `self`.
aclnnStatus aclnnXLogYScalarSelfGetWorkspaceSize(const aclScalar *self,
                                                 const aclTensor *other,
                                                 aclTensor *out,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnXLogYScalarSelfGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnXLogYScalarSelf(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_XLOGY_SCALAR_SELF_H_ */
