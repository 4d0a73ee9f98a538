/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_AMINMAX_ALL_H_
#define SOFTACL_ACLNNOP_ACLNN_AMINMAX_ALL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The smallest and the largest of all elements.
aclnnStatus aclnnAminmaxAllGetWorkspaceSize(const aclTensor *self,
                                            aclTensor *min,
                                            aclTensor *max,
                                            uint64_t *workspaceSize,
                                            aclOpExecutor **executor);

// Queues the work that `aclnnAminmaxAllGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAminmaxAll(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_AMINMAX_ALL_H_ */
