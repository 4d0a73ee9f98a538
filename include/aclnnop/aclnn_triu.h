/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_TRIU_H_
#define SOFTACL_ACLNNOP_ACLNN_TRIU_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Clears the elements of each matrix below a diagonal.
aclnnStatus aclnnTriuGetWorkspaceSize(const aclTensor *self,
                                      int64_t diagonal,
                                      aclTensor *out,
                                      uint64_t *workspaceSize,
                                      aclOpExecutor **executor);

// Queues the work that `aclnnTriuGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnTriu(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnTriu`, in place.
aclnnStatus aclnnInplaceTriuGetWorkspaceSize(aclTensor *selfRef,
                                             int64_t diagonal,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnInplaceTriuGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceTriu(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_TRIU_H_ */
