/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ASCEND_ANTI_QUANT_H_
#define SOFTACL_ACLNNOP_ACLNN_ASCEND_ANTI_QUANT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `(x + offset) * scale`. `sqrtMode` multiplies twice. An int32 `x` holds eight int4.
aclnnStatus aclnnAscendAntiQuantGetWorkspaceSize(const aclTensor *x,
                                                 const aclTensor *scale,
                                                 const aclTensor *offset,
                                                 aclDataType dstType,
                                                 bool sqrtMode,
                                                 aclTensor *out,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnAscendAntiQuantGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAscendAntiQuant(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ASCEND_ANTI_QUANT_H_ */
