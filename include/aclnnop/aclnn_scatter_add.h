/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SCATTER_ADD_H_
#define SOFTACL_ACLNNOP_ACLNN_SCATTER_ADD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnScatter` that adds.
aclnnStatus aclnnScatterAddGetWorkspaceSize(const aclTensor *self,
                                            int64_t dim,
                                            const aclTensor *index,
                                            const aclTensor *src,
                                            aclTensor *out,
                                            uint64_t *workspaceSize,
                                            aclOpExecutor **executor);

// Queues the work that `aclnnScatterAddGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnScatterAdd(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SCATTER_ADD_H_ */
