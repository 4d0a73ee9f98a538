/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_DEQUANT_SWIGLU_QUANT_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_DEQUANT_SWIGLU_QUANT_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Dequantises `x`, applies a SwiGLU and quantises the result. "static" divides by `quantScale`; "dynamic" multiplies by
// it first. `groupIndex` holds counts of rows. `swigluMode` 1 and 2 are `aclnnClippedSwiglu`, interleaved and in halves.
aclnnStatus aclnnDequantSwigluQuantV2GetWorkspaceSize(const aclTensor *x,
                                                      const aclTensor *weightScale,
                                                      const aclTensor *activateScale,
                                                      const aclTensor *bias,
                                                      const aclTensor *quantScale,
                                                      const aclTensor *quantOffset,
                                                      const aclTensor *groupIndex,
                                                      bool activateLeft,
                                                      const char *quantMode,
                                                      aclDataType dstType,
                                                      const char *roundMode,
                                                      int64_t activateDim,
                                                      int64_t swigluMode,
                                                      double clampLimit,
                                                      double gluAlpha,
                                                      double gluBias,
                                                      aclTensor *y,
                                                      aclTensor *scale,
                                                      uint64_t *workspaceSize,
                                                      aclOpExecutor **executor);

// Queues the work that `aclnnDequantSwigluQuantV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnDequantSwigluQuantV2(void *workspace,
                                      uint64_t workspaceSize,
                                      aclOpExecutor *executor,
                                      aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_DEQUANT_SWIGLU_QUANT_V2_H_ */
