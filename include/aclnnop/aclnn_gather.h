/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GATHER_H_
#define SOFTACL_ACLNNOP_ACLNN_GATHER_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Each index replaces the coordinate along `dim` of its own position.
aclnnStatus aclnnGatherGetWorkspaceSize(const aclTensor *self,
                                        int64_t dim,
                                        const aclTensor *index,
                                        aclTensor *out,
                                        uint64_t *workspaceSize,
                                        aclOpExecutor **executor);

// Queues the work that `aclnnGatherGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGather(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GATHER_H_ */
