/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_RSUBS_H_
#define SOFTACL_ACLNNOP_ACLNN_RSUBS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnRsub`, with a scalar for `other`.
aclnnStatus aclnnRsubsGetWorkspaceSize(const aclTensor *self,
                                       const aclScalar *other,
                                       const aclScalar *alpha,
                                       aclTensor *out,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnRsubsGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRsubs(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_RSUBS_H_ */
