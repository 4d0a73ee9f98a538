/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ADD_RMS_NORM_DYNAMIC_QUANT_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_ADD_RMS_NORM_DYNAMIC_QUANT_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnAddRmsNorm` plus `beta`, then `aclnnDynamicQuantV2` for each result that `mask` asks for. Without a mask, the
// second result needs `smoothScale2`.
aclnnStatus aclnnAddRmsNormDynamicQuantV2GetWorkspaceSize(const aclTensor *x1,
                                                          const aclTensor *x2,
                                                          const aclTensor *gamma,
                                                          const aclTensor *smoothScale1,
                                                          const aclTensor *smoothScale2,
                                                          const aclTensor *beta,
                                                          double epsilon,
                                                          const aclBoolArray *mask,
                                                          aclTensor *y1,
                                                          aclTensor *y2,
                                                          aclTensor *xOut,
                                                          aclTensor *scale1,
                                                          aclTensor *scale2,
                                                          uint64_t *workspaceSize,
                                                          aclOpExecutor **executor);

// Queues the work that `aclnnAddRmsNormDynamicQuantV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAddRmsNormDynamicQuantV2(void *workspace,
                                          uint64_t workspaceSize,
                                          aclOpExecutor *executor,
                                          aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ADD_RMS_NORM_DYNAMIC_QUANT_V2_H_ */
