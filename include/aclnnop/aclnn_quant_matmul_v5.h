/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_QUANT_MATMUL_V5_H_
#define SOFTACL_ACLNNOP_ACLNN_QUANT_MATMUL_V5_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `(x1 @ x2 + bias) * x2Scale * x1Scale + x2Offset`, for int8 or int4. A float bias is added last, and an int32 `out` is
// not scaled. Scales in groups, `yScale`, `x1Offset` and `yOffset` are not supported.
aclnnStatus aclnnQuantMatmulV5GetWorkspaceSize(const aclTensor *x1,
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

// Queues the work that `aclnnQuantMatmulV5GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnQuantMatmulV5(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_QUANT_MATMUL_V5_H_ */
