/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_QUANTIZE_H_
#define SOFTACL_ACLNNOP_ACLNN_QUANTIZE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `round(self / scales) + zeroPoints`, which saturates in int8, uint8 or int32. `zeroPoints` may be NULL.
// 
// There is one scale, or one for each index of `axis`.
aclnnStatus aclnnQuantizeGetWorkspaceSize(const aclTensor *self,
                                          const aclTensor *scales,
                                          const aclTensor *zeroPoints,
                                          aclDataType dtype,
                                          int64_t axis,
                                          aclTensor *out,
                                          uint64_t *workspaceSize,
                                          aclOpExecutor **executor);

// Queues the work that `aclnnQuantizeGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnQuantize(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_QUANTIZE_H_ */
