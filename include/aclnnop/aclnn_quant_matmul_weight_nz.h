/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_QUANT_MATMUL_WEIGHT_NZ_H_
#define SOFTACL_ACLNNOP_ACLNN_QUANT_MATMUL_WEIGHT_NZ_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnQuantMatmulV5`. The weight must be strided, as `aclnnNpuFormatCast` leaves it.
aclnnStatus aclnnQuantMatmulWeightNzGetWorkspaceSize(const aclTensor *x1,
                                                     const aclTensor *x2,
                                                     const aclTensor *x1Scale,
                                                     const aclTensor *x2Scale,
                                                     const aclTensor *yScale,
                                                     const aclTensor *x1Offset,
                                                     const aclTensor *x2Offset,
                                                     const aclTensor *yOffset,
                                                     const aclTensor *bias,
                                                     bool transposeX1,
                                                     bool transposeX2,
                                                     int64_t groupSize,
                                                     aclTensor *out,
                                                     uint64_t *workspaceSize,
                                                     aclOpExecutor **executor);

// Queues the work that `aclnnQuantMatmulWeightNzGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnQuantMatmulWeightNz(void *workspace,
                                     uint64_t workspaceSize,
                                     aclOpExecutor *executor,
                                     aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_QUANT_MATMUL_WEIGHT_NZ_H_ */
