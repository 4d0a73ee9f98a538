/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ASCEND_QUANT_V3_H_
#define SOFTACL_ACLNNOP_ACLNN_ASCEND_QUANT_V3_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `self * scales + zeroPoints`, rounded to the nearest even integer. `sqrtMode` multiplies twice. Vectors run along
// `axis` if it is -2, and else along the last axis. `roundMode` must be "round".
aclnnStatus aclnnAscendQuantV3GetWorkspaceSize(const aclTensor *self,
                                               const aclTensor *scales,
                                               const aclTensor *zeroPoints,
                                               bool sqrtMode,
                                               const char *roundMode,
                                               aclDataType dstType,
                                               int64_t axis,
                                               aclTensor *out,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnAscendQuantV3GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAscendQuantV3(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ASCEND_QUANT_V3_H_ */
