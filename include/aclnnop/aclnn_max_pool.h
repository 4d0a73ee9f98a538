/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MAX_POOL_H_
#define SOFTACL_ACLNNOP_ACLNN_MAX_POOL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The maximum of each window over two axes. `autoPad` must be 0.
aclnnStatus aclnnMaxPoolGetWorkspaceSize(const aclTensor *self,
                                         const aclIntArray *kernelShape,
                                         const aclIntArray *strides,
                                         int64_t autoPad,
                                         const aclIntArray *pads,
                                         const aclIntArray *dilations,
                                         int64_t ceilMode,
                                         aclTensor *out,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnMaxPoolGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMaxPool(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MAX_POOL_H_ */
