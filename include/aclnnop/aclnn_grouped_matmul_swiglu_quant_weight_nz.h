/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_SWIGLU_QUANT_WEIGHT_NZ_H_
#define SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_SWIGLU_QUANT_WEIGHT_NZ_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnGroupedMatmulSwigluQuantV2` with running ends. The weight must be strided. `outputOffset` is not written.
aclnnStatus aclnnGroupedMatmulSwigluQuantWeightNZGetWorkspaceSize(const aclTensor *x,
                                                                  const aclTensor *weight,
                                                                  const aclTensor *bias,
                                                                  const aclTensor *offset,
                                                                  const aclTensor *weightScale,
                                                                  const aclTensor *xScale,
                                                                  const aclTensor *groupList,
                                                                  aclTensor *output,
                                                                  aclTensor *outputScale,
                                                                  aclTensor *outputOffset,
                                                                  uint64_t *workspaceSize,
                                                                  aclOpExecutor **executor);

// Queues the work that `aclnnGroupedMatmulSwigluQuantWeightNZGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGroupedMatmulSwigluQuantWeightNZ(void *workspace,
                                                  uint64_t workspaceSize,
                                                  aclOpExecutor *executor,
                                                  aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_SWIGLU_QUANT_WEIGHT_NZ_H_ */
