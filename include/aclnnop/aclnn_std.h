/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_STD_H_
#define SOFTACL_ACLNNOP_ACLNN_STD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The standard deviation over `dim`.
aclnnStatus aclnnStdGetWorkspaceSize(const aclTensor *self,
                                     const aclIntArray *dim,
                                     int64_t correction,
                                     bool keepdim,
                                     aclTensor *out,
                                     uint64_t *workspaceSize,
                                     aclOpExecutor **executor);

// Queues the work that `aclnnStdGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnStd(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_STD_H_ */
