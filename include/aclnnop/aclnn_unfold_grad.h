/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_UNFOLD_GRAD_H_
#define SOFTACL_ACLNNOP_ACLNN_UNFOLD_GRAD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of PyTorch's `unfold`, whose windows of `size` entries start `step` apart.
aclnnStatus aclnnUnfoldGradGetWorkspaceSize(const aclTensor *gradIn,
                                            const aclIntArray *inputSizes,
                                            int64_t dim,
                                            int64_t size,
                                            int64_t step,
                                            aclTensor *gradInput,
                                            uint64_t *workspaceSize,
                                            aclOpExecutor **executor);

// Queues the work that `aclnnUnfoldGradGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnUnfoldGrad(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_UNFOLD_GRAD_H_ */
