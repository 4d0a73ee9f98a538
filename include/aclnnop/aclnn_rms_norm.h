/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_RMS_NORM_H_
#define SOFTACL_ACLNNOP_ACLNN_RMS_NORM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `self * rstd * gamma`, where `rstd` is the inverse root mean square over the axes that `gamma` has.
aclnnStatus aclnnRmsNormGetWorkspaceSize(const aclTensor *self,
                                         const aclTensor *gamma,
                                         double epsilon,
                                         aclTensor *y,
                                         aclTensor *rstd,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnRmsNormGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRmsNorm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_RMS_NORM_H_ */
