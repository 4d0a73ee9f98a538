/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_TRIL_H_
#define SOFTACL_ACLNNOP_ACLNN_TRIL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Clears the elements of each matrix above a diagonal.
aclnnStatus aclnnTrilGetWorkspaceSize(const aclTensor *self,
                                      int64_t diagonal,
                                      aclTensor *out,
                                      uint64_t *workspaceSize,
                                      aclOpExecutor **executor);

// Queues the work that `aclnnTrilGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnTril(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnTril`, in place.
aclnnStatus aclnnInplaceTrilGetWorkspaceSize(aclTensor *selfRef,
                                             int64_t diagonal,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnInplaceTrilGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceTril(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_TRIL_H_ */
