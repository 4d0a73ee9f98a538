/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ELU_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_ELU_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnElu`. With `isResult`, `selfOrResult` is its result.
aclnnStatus aclnnEluBackwardGetWorkspaceSize(const aclTensor *gradOutput,
                                             const aclScalar *alpha,
                                             const aclScalar *scale,
                                             const aclScalar *inputScale,
                                             bool isResult,
                                             const aclTensor *selfOrResult,
                                             aclTensor *gradInput,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnEluBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnEluBackward(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ELU_BACKWARD_H_ */
