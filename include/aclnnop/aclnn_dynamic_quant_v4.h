/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_DYNAMIC_QUANT_V4_H_
#define SOFTACL_ACLNNOP_ACLNN_DYNAMIC_QUANT_V4_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnDynamicQuantV2` with a `quantMode` of "pertoken", "pertensor" or "perchannel". `dstTypeMax` must be 0.
aclnnStatus aclnnDynamicQuantV4GetWorkspaceSize(const aclTensor *input,
                                                const aclTensor *smoothScales,
                                                const aclTensor *groupIndex,
                                                aclDataType dstType,
                                                bool isSymmetrical,
                                                const char *quantMode,
                                                float dstTypeMax,
                                                aclTensor *y,
                                                aclTensor *scale,
                                                aclTensor *offset,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnDynamicQuantV4GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnDynamicQuantV4(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_DYNAMIC_QUANT_V4_H_ */
