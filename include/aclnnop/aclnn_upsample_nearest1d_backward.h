/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_UPSAMPLE_NEAREST1D_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_UPSAMPLE_NEAREST1D_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnUpsampleNearest1d`.
aclnnStatus aclnnUpsampleNearest1dBackwardGetWorkspaceSize(const aclTensor *gradOutput,
                                                           const aclIntArray *outputSize,
                                                           const aclIntArray *inputSize,
                                                           double scales,
                                                           aclTensor *gradInput,
                                                           uint64_t *workspaceSize,
                                                           aclOpExecutor **executor);

// Queues the work that `aclnnUpsampleNearest1dBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnUpsampleNearest1dBackward(void *workspace,
                                           uint64_t workspaceSize,
                                           aclOpExecutor *executor,
                                           aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_UPSAMPLE_NEAREST1D_BACKWARD_H_ */
