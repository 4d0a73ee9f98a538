/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CDIST_H_
#define SOFTACL_ACLNNOP_ACLNN_CDIST_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The distance of order `p` from each row of `x1` to each row of `x2`. Every `computeMode` gives the same result.
aclnnStatus aclnnCdistGetWorkspaceSize(const aclTensor *x1,
                                       const aclTensor *x2,
                                       float p,
                                       int64_t computeMode,
                                       aclTensor *out,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnCdistGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnCdist(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CDIST_H_ */
