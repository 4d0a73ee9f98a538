/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_SWIGLU_QUANT_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_SWIGLU_QUANT_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// A grouped product of int8 tensors, dequantised, then a SwiGLU, then int8 with a scale for each row. `bias`,
// `smoothScale` and modes other than 0 are not supported. `weightAssistMatrix` is not needed.
aclnnStatus aclnnGroupedMatmulSwigluQuantV2GetWorkspaceSize(const aclTensor *x,
                                                            const aclTensorList *weight,
                                                            const aclTensorList *weightScale,
                                                            const aclTensorList *weightAssistMatrix,
                                                            const aclTensor *bias,
                                                            const aclTensor *xScale,
                                                            const aclTensor *smoothScale,
                                                            const aclTensor *groupList,
                                                            int64_t dequantMode,
                                                            int64_t dequantDtype,
                                                            int64_t quantMode,
                                                            int64_t groupListType,
                                                            const aclIntArray *tuningConfig,
                                                            aclTensor *output,
                                                            aclTensor *outputScale,
                                                            uint64_t *workspaceSize,
                                                            aclOpExecutor **executor);

// Queues the work that `aclnnGroupedMatmulSwigluQuantV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGroupedMatmulSwigluQuantV2(void *workspace,
                                            uint64_t workspaceSize,
                                            aclOpExecutor *executor,
                                            aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_SWIGLU_QUANT_V2_H_ */
