/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BINCOUNT_H_
#define SOFTACL_ACLNNOP_ACLNN_BINCOUNT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// How often each number occurs in `self`, or the sum of its weights. The task fails if `out` has no bin for a number.
aclnnStatus aclnnBincountGetWorkspaceSize(const aclTensor *self,
                                          const aclTensor *weights,
                                          int64_t minlength,
                                          aclTensor *out,
                                          uint64_t *workspaceSize,
                                          aclOpExecutor **executor);

// Queues the work that `aclnnBincountGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnBincount(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BINCOUNT_H_ */
