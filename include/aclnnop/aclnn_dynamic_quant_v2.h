/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_DYNAMIC_QUANT_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_DYNAMIC_QUANT_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Quantises each row of `input * smoothScales` by its own range, which is symmetric unless `offset` is given.
// `groupIndex` holds the running ends of the rows that share a row of `smoothScales`.
aclnnStatus aclnnDynamicQuantV2GetWorkspaceSize(const aclTensor *input,
                                                const aclTensor *smoothScales,
                                                const aclTensor *groupIndex,
                                                aclDataType dstType,
                                                aclTensor *y,
                                                aclTensor *scale,
                                                aclTensor *offset,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnDynamicQuantV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnDynamicQuantV2(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_DYNAMIC_QUANT_V2_H_ */
