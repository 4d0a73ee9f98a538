/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ADD_V3_H_
#define SOFTACL_ACLNNOP_ACLNN_ADD_V3_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnAdd`, with a scalar for `self`.
aclnnStatus aclnnAddV3GetWorkspaceSize(const aclScalar *self,
                                       const aclTensor *other,
                                       const aclScalar *alpha,
                                       aclTensor *out,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnAddV3GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAddV3(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ADD_V3_H_ */
