/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_LOG_SPACE_H_
#define SOFTACL_ACLNNOP_ACLNN_LOG_SPACE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The powers of `base` whose exponents `aclnnLinspace` gives.
aclnnStatus aclnnLogSpaceGetWorkspaceSize(const aclScalar *start,
                                          const aclScalar *end,
                                          int64_t steps,
                                          double base,
                                          aclTensor *out,
                                          uint64_t *workspaceSize,
                                          aclOpExecutor **executor);

// Queues the work that `aclnnLogSpaceGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnLogSpace(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_LOG_SPACE_H_ */
