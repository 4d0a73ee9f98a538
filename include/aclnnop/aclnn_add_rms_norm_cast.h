/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ADD_RMS_NORM_CAST_H_
#define SOFTACL_ACLNNOP_ACLNN_ADD_RMS_NORM_CAST_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnAddRmsNorm`, with the result in float32 too.
aclnnStatus aclnnAddRmsNormCastGetWorkspaceSize(const aclTensor *x1,
                                                const aclTensor *x2,
                                                const aclTensor *gamma,
                                                double epsilon,
                                                aclTensor *yFloat,
                                                aclTensor *y,
                                                aclTensor *rstd,
                                                aclTensor *x,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnAddRmsNormCastGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAddRmsNormCast(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ADD_RMS_NORM_CAST_H_ */
