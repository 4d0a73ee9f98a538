/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_WEIGHT_QUANT_BATCH_MATMUL_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_WEIGHT_QUANT_BATCH_MATMUL_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `x @ ((weight + antiquantOffset) * antiquantScale) + bias`, for int8 or int4 weights. With `quantScale`, the result is
// scaled, shifted and rounded to int8.
aclnnStatus aclnnWeightQuantBatchMatmulV2GetWorkspaceSize(const aclTensor *x,
                                                          const aclTensor *weight,
                                                          const aclTensor *antiquantScale,
                                                          const aclTensor *antiquantOffset,
                                                          const aclTensor *quantScale,
                                                          const aclTensor *quantOffset,
                                                          const aclTensor *bias,
                                                          int32_t antiquantGroupSize,
                                                          aclTensor *out,
                                                          uint64_t *workspaceSize,
                                                          aclOpExecutor **executor);

// Queues the work that `aclnnWeightQuantBatchMatmulV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnWeightQuantBatchMatmulV2(void *workspace,
                                          uint64_t workspaceSize,
                                          aclOpExecutor *executor,
                                          aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_WEIGHT_QUANT_BATCH_MATMUL_V2_H_ */
