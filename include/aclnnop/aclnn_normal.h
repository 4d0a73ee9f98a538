/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_NORMAL_H_
#define SOFTACL_ACLNNOP_ACLNN_NORMAL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Fills a tensor with normal draws.
aclnnStatus aclnnInplaceNormalGetWorkspaceSize(aclTensor *selfRef,
                                               float mean,
                                               float std,
                                               int64_t seed,
                                               int64_t offset,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnInplaceNormalGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceNormal(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_NORMAL_H_ */
