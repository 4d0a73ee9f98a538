/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ARGMIN_H_
#define SOFTACL_ACLNNOP_ACLNN_ARGMIN_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The index of the first smallest element along `dim`, or of the first NaN.
aclnnStatus aclnnArgMinGetWorkspaceSize(const aclTensor *self,
                                        int64_t dim,
                                        bool keepdim,
                                        aclTensor *out,
                                        uint64_t *workspaceSize,
                                        aclOpExecutor **executor);

// Queues the work that `aclnnArgMinGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnArgMin(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ARGMIN_H_ */
