/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_TRANSPOSE_BATCH_MATMUL_H_
#define SOFTACL_ACLNNOP_ACLNN_TRANSPOSE_BATCH_MATMUL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// A batched product with the axes of its operands and result permuted. With a `batchSplitFactor` above 1, `out` is
// `[factor, M, B * N / factor]`. `scale` is not supported.
aclnnStatus aclnnTransposeBatchMatMulGetWorkspaceSize(const aclTensor *input,
                                                      const aclTensor *weight,
                                                      const aclTensor *bias,
                                                      const aclTensor *scale,
                                                      const aclIntArray *permX1,
                                                      const aclIntArray *permX2,
                                                      const aclIntArray *permY,
                                                      int8_t cubeMathType,
                                                      int64_t batchSplitFactor,
                                                      aclTensor *out,
                                                      uint64_t *workspaceSize,
                                                      aclOpExecutor **executor);

// Queues the work that `aclnnTransposeBatchMatMulGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnTransposeBatchMatMul(void *workspace,
                                      uint64_t workspaceSize,
                                      aclOpExecutor *executor,
                                      aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_TRANSPOSE_BATCH_MATMUL_H_ */
