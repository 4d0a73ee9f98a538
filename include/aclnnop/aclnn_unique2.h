/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_UNIQUE2_H_
#define SOFTACL_ACLNNOP_ACLNN_UNIQUE2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnUnique`, with the count of each distinct element.
aclnnStatus aclnnUnique2GetWorkspaceSize(const aclTensor *self,
                                         bool sorted,
                                         bool returnInverse,
                                         bool returnCounts,
                                         aclTensor *y,
                                         aclTensor *yInverse,
                                         aclTensor *yCounts,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnUnique2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnUnique2(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_UNIQUE2_H_ */
