/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GROUP_NORM_SILU_H_
#define SOFTACL_ACLNNOP_ACLNN_GROUP_NORM_SILU_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// A group normalisation, and then SiLU.
aclnnStatus aclnnGroupNormSiluGetWorkspaceSize(const aclTensor *input,
                                               const aclTensor *weight,
                                               const aclTensor *bias,
                                               int64_t group,
                                               double eps,
                                               aclTensor *out,
                                               aclTensor *mean,
                                               aclTensor *rstd,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnGroupNormSiluGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGroupNormSilu(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GROUP_NORM_SILU_H_ */
