/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MAX_POOL2D_WITH_INDICES_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_MAX_POOL2D_WITH_INDICES_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnMaxPool2dWithIndices`.
aclnnStatus aclnnMaxPool2dWithIndicesBackwardGetWorkspaceSize(const aclTensor *gradOutput,
                                                              const aclTensor *self,
                                                              const aclTensor *indices,
                                                              const aclIntArray *kernelSize,
                                                              const aclIntArray *stride,
                                                              const aclIntArray *padding,
                                                              const aclIntArray *dilation,
                                                              bool ceilMode,
                                                              aclTensor *gradInput,
                                                              uint64_t *workspaceSize,
                                                              aclOpExecutor **executor);

// Queues the work that `aclnnMaxPool2dWithIndicesBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMaxPool2dWithIndicesBackward(void *workspace,
                                              uint64_t workspaceSize,
                                              aclOpExecutor *executor,
                                              aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MAX_POOL2D_WITH_INDICES_BACKWARD_H_ */
