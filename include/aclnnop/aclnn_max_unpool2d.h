/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MAX_UNPOOL2D_H_
#define SOFTACL_ACLNNOP_ACLNN_MAX_UNPOOL2D_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Puts each value at its index in a plane of zeros with two axes.
aclnnStatus aclnnMaxUnpool2dGetWorkspaceSize(const aclTensor *self,
                                             const aclTensor *indices,
                                             const aclIntArray *outputSize,
                                             aclTensor *out,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnMaxUnpool2dGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMaxUnpool2d(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MAX_UNPOOL2D_H_ */
