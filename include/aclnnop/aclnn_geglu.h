/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GEGLU_H_
#define SOFTACL_ACLNNOP_ACLNN_GEGLU_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `gelu(a) * b` if `activateLeft`, and else `a * gelu(b)`, of the halves along `dim`. `outGelu` receives the GELU.
// `approximate` is 0 for erf and 1 for tanh.
aclnnStatus aclnnGeGluV3GetWorkspaceSize(const aclTensor *self,
                                         int64_t dim,
                                         int64_t approximate,
                                         bool activateLeft,
                                         aclTensor *out,
                                         aclTensor *outGelu,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnGeGluV3GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGeGluV3(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GEGLU_H_ */
