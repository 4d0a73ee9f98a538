/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ADD_RMS_NORM_H_
#define SOFTACL_ACLNNOP_ACLNN_ADD_RMS_NORM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `x` is `x1 + x2`, and `y` and `rstd` are its `aclnnRmsNorm`. If `x` and `y` are one tensor, it receives `y`.
aclnnStatus aclnnAddRmsNormGetWorkspaceSize(const aclTensor *x1,
                                            const aclTensor *x2,
                                            const aclTensor *gamma,
                                            double epsilon,
                                            aclTensor *y,
                                            aclTensor *rstd,
                                            aclTensor *x,
                                            uint64_t *workspaceSize,
                                            aclOpExecutor **executor);

// Queues the work that `aclnnAddRmsNormGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAddRmsNorm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnAddRmsNorm` in place: `x1` receives the result, and `x2` the sum.
aclnnStatus aclnnInplaceAddRmsNormGetWorkspaceSize(aclTensor *x1,
                                                   aclTensor *x2,
                                                   const aclTensor *gamma,
                                                   double epsilon,
                                                   aclTensor *rstd,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnInplaceAddRmsNormGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceAddRmsNorm(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ADD_RMS_NORM_H_ */
