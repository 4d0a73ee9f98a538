/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GROUP_NORM_H_
#define SOFTACL_ACLNNOP_ACLNN_GROUP_NORM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Normalises each group of channels of each sample.
aclnnStatus aclnnGroupNormGetWorkspaceSize(const aclTensor *input,
                                           const aclTensor *weight,
                                           const aclTensor *bias,
                                           int64_t N,
                                           int64_t C,
                                           int64_t HxW,
                                           int64_t group,
                                           double eps,
                                           aclTensor *out,
                                           aclTensor *mean,
                                           aclTensor *rstd,
                                           uint64_t *workspaceSize,
                                           aclOpExecutor **executor);

// Queues the work that `aclnnGroupNormGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGroupNorm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GROUP_NORM_H_ */
