/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GROUP_NORM_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_GROUP_NORM_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradients of a group normalisation that `outputMask` asks for.
aclnnStatus aclnnGroupNormBackwardGetWorkspaceSize(const aclTensor *gradOut,
                                                   const aclTensor *input,
                                                   const aclTensor *mean,
                                                   const aclTensor *rstd,
                                                   const aclTensor *weight,
                                                   int64_t N,
                                                   int64_t C,
                                                   int64_t HxW,
                                                   int64_t group,
                                                   const aclBoolArray *outputMask,
                                                   aclTensor *gradX,
                                                   aclTensor *gradGamma,
                                                   aclTensor *gradBeta,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnGroupNormBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGroupNormBackward(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GROUP_NORM_BACKWARD_H_ */
