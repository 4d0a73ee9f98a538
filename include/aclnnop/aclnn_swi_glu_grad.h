/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SWI_GLU_GRAD_H_
#define SOFTACL_ACLNNOP_ACLNN_SWI_GLU_GRAD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnSwiGlu`.
aclnnStatus aclnnSwiGluGradGetWorkspaceSize(const aclTensor *gradOutput,
                                            const aclTensor *self,
                                            int64_t dim,
                                            aclTensor *gradInput,
                                            uint64_t *workspaceSize,
                                            aclOpExecutor **executor);

// Queues the work that `aclnnSwiGluGradGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnSwiGluGrad(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SWI_GLU_GRAD_H_ */
