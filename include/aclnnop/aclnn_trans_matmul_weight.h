/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_TRANS_MATMUL_WEIGHT_H_
#define SOFTACL_ACLNNOP_ACLNN_TRANS_MATMUL_WEIGHT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The number of elements in a weight of this shape, once its last two dims are padded to whole FRACTAL_NZ blocks.
aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray *tensorShape,
                                             aclDataType dataType,
                                             uint64_t *weightTensorSize);

// No effect: softacl multiplies a weight as it lies. The descriptor stays ND.
aclnnStatus aclnnTransMatmulWeightGetWorkspaceSize(aclTensor *weightRef,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnTransMatmulWeightGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnTransMatmulWeight(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_TRANS_MATMUL_WEIGHT_H_ */
