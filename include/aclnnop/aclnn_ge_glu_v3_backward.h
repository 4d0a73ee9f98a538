/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GE_GLU_V3_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_GE_GLU_V3_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnGeGluV3`. It computes `gelu` again, without rounding.
aclnnStatus aclnnGeGluV3BackwardGetWorkspaceSize(const aclTensor *gradOutput,
                                                 const aclTensor *self,
                                                 const aclTensor *gelu,
                                                 int64_t dim,
                                                 int64_t approximate,
                                                 bool activateLeft,
                                                 aclTensor *gradInput,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnGeGluV3BackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGeGluV3Backward(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GE_GLU_V3_BACKWARD_H_ */
