/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_WEIGHT_QUANT_BATCH_MATMUL_V3_H_
#define SOFTACL_ACLNNOP_ACLNN_WEIGHT_QUANT_BATCH_MATMUL_V3_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnWeightQuantBatchMatmulV2`. `innerPrecise` is 0 or 1, and has no effect.
aclnnStatus aclnnWeightQuantBatchMatmulV3GetWorkspaceSize(const aclTensor *x,
                                                          const aclTensor *weight,
                                                          const aclTensor *antiquantScale,
                                                          const aclTensor *antiquantOffset,
                                                          const aclTensor *quantScale,
                                                          const aclTensor *quantOffset,
                                                          const aclTensor *bias,
                                                          int32_t antiquantGroupSize,
                                                          int64_t innerPrecise,
                                                          aclTensor *out,
                                                          uint64_t *workspaceSize,
                                                          aclOpExecutor **executor);

// Queues the work that `aclnnWeightQuantBatchMatmulV3GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnWeightQuantBatchMatmulV3(void *workspace,
                                          uint64_t workspaceSize,
                                          aclOpExecutor *executor,
                                          aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_WEIGHT_QUANT_BATCH_MATMUL_V3_H_ */
