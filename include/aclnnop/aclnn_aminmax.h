/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_AMINMAX_H_
#define SOFTACL_ACLNNOP_ACLNN_AMINMAX_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The smallest and the largest element over `dims`.
aclnnStatus aclnnAminmaxGetWorkspaceSize(const aclTensor *self,
                                         const aclIntArray *dims,
                                         bool keepdim,
                                         aclTensor *min,
                                         aclTensor *max,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnAminmaxGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAminmax(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_AMINMAX_H_ */
