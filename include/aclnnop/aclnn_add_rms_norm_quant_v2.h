/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ADD_RMS_NORM_QUANT_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_ADD_RMS_NORM_QUANT_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnAddRmsNorm` plus `beta`, quantised by one or two fixed scales. `divMode` divides by them. Without `scales2`,
// `y2` is not written.
aclnnStatus aclnnAddRmsNormQuantV2GetWorkspaceSize(const aclTensor *x1,
                                                   const aclTensor *x2,
                                                   const aclTensor *gamma,
                                                   const aclTensor *scales1,
                                                   const aclTensor *scales2,
                                                   const aclTensor *zeroPoints1,
                                                   const aclTensor *zeroPoints2,
                                                   const aclTensor *beta,
                                                   int64_t axis,
                                                   double epsilon,
                                                   bool divMode,
                                                   aclTensor *y1,
                                                   aclTensor *y2,
                                                   aclTensor *xOut,
                                                   aclTensor *rmsnormOut,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnAddRmsNormQuantV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAddRmsNormQuantV2(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ADD_RMS_NORM_QUANT_V2_H_ */
