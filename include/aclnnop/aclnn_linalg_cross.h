/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_LINALG_CROSS_H_
#define SOFTACL_ACLNNOP_ACLNN_LINALG_CROSS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The cross product along `dim`, whose length is 3.
aclnnStatus aclnnLinalgCrossGetWorkspaceSize(const aclTensor *self,
                                             const aclTensor *other,
                                             int64_t dim,
                                             aclTensor *out,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnLinalgCrossGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnLinalgCross(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_LINALG_CROSS_H_ */
