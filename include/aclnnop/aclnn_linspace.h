/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_LINSPACE_H_
#define SOFTACL_ACLNNOP_ACLNN_LINSPACE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `steps` evenly spaced numbers from `start` to `end`.
aclnnStatus aclnnLinspaceGetWorkspaceSize(const aclScalar *start,
                                          const aclScalar *end,
                                          int64_t steps,
                                          aclTensor *out,
                                          uint64_t *workspaceSize,
                                          aclOpExecutor **executor);

// Queues the work that `aclnnLinspaceGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnLinspace(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_LINSPACE_H_ */
