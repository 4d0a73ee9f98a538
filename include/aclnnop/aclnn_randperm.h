/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_RANDPERM_H_
#define SOFTACL_ACLNNOP_ACLNN_RANDPERM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The numbers below `n`, shuffled.
aclnnStatus aclnnRandpermGetWorkspaceSize(int64_t n,
                                          int64_t seed,
                                          int64_t offset,
                                          aclTensor *out,
                                          uint64_t *workspaceSize,
                                          aclOpExecutor **executor);

// Queues the work that `aclnnRandpermGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRandperm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_RANDPERM_H_ */
