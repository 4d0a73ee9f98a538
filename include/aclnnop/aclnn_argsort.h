/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ARGSORT_H_
#define SOFTACL_ACLNNOP_ACLNN_ARGSORT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The indices that `aclnnSort` gives.
aclnnStatus aclnnArgsortGetWorkspaceSize(const aclTensor *self,
                                         int64_t dim,
                                         bool descending,
                                         aclTensor *out,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnArgsortGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnArgsort(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ARGSORT_H_ */
