/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_UNIQUE_H_
#define SOFTACL_ACLNNOP_ACLNN_UNIQUE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The distinct elements, always sorted, and the place of each element among them.
aclnnStatus aclnnUniqueGetWorkspaceSize(const aclTensor *self,
                                        bool sorted,
                                        bool returnInverse,
                                        aclTensor *values,
                                        aclTensor *inverse,
                                        uint64_t *workspaceSize,
                                        aclOpExecutor **executor);

// Queues the work that `aclnnUniqueGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnUnique(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_UNIQUE_H_ */
