/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_H_
#define SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Normalises each channel. In training, it uses the batch's statistics and updates the running ones.
aclnnStatus aclnnBatchNormGetWorkspaceSize(const aclTensor *input,
                                           const aclTensor *weight,
                                           const aclTensor *bias,
                                           aclTensor *runningMean,
                                           aclTensor *runningVar,
                                           bool training,
                                           double momentum,
                                           double eps,
                                           aclTensor *out,
                                           aclTensor *saveMean,
                                           aclTensor *saveInvstd,
                                           uint64_t *workspaceSize,
                                           aclOpExecutor **executor);

// Queues the work that `aclnnBatchNormGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnBatchNorm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_H_ */
