/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_UNIQUE_CONSECUTIVE_H_
#define SOFTACL_ACLNNOP_ACLNN_UNIQUE_CONSECUTIVE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The first of each run of equal slices along `dim`, or of equal elements if `dim` is 1000.
aclnnStatus aclnnUniqueConsecutiveGetWorkspaceSize(const aclTensor *self,
                                                   bool returnInverse,
                                                   bool returnCounts,
                                                   int64_t dim,
                                                   aclTensor *y,
                                                   aclTensor *yInverse,
                                                   aclTensor *yCounts,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnUniqueConsecutiveGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnUniqueConsecutive(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_UNIQUE_CONSECUTIVE_H_ */
