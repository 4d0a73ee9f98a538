/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_PDIST_H_
#define SOFTACL_ACLNNOP_ACLNN_PDIST_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The distance of order `p` from each row of a matrix to each later row.
aclnnStatus aclnnPdistGetWorkspaceSize(const aclTensor *self,
                                       float p,
                                       aclTensor *out,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnPdistGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnPdist(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_PDIST_H_ */
