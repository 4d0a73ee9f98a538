/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SPLIT_WITH_SIZE_H_
#define SOFTACL_ACLNNOP_ACLNN_SPLIT_WITH_SIZE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Cuts `dim` into consecutive parts of these sizes.
aclnnStatus aclnnSplitWithSizeGetWorkspaceSize(const aclTensor *self,
                                               const aclIntArray *splitSizes,
                                               int64_t dim,
                                               aclTensorList *out,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnSplitWithSizeGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnSplitWithSize(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SPLIT_WITH_SIZE_H_ */
