/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_EYE_H_
#define SOFTACL_ACLNNOP_ACLNN_EYE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// An `n` by `m` matrix with ones on its main diagonal.
aclnnStatus aclnnEyeGetWorkspaceSize(int64_t n,
                                     int64_t m,
                                     aclTensor *out,
                                     uint64_t *workspaceSize,
                                     aclOpExecutor **executor);

// Queues the work that `aclnnEyeGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnEye(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_EYE_H_ */
