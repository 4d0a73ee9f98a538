/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CUMPROD_H_
#define SOFTACL_ACLNNOP_ACLNN_CUMPROD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The running product along `dim`, as `dtype`.
aclnnStatus aclnnCumprodGetWorkspaceSize(const aclTensor *self,
                                         const aclScalar *dim,
                                         aclDataType dtype,
                                         aclTensor *out,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnCumprodGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnCumprod(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CUMPROD_H_ */
