/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_HARDSHRINK_H_
#define SOFTACL_ACLNNOP_ACLNN_HARDSHRINK_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// 0 where `self` lies from `-lambd` to `lambd`, and `self` elsewhere.
aclnnStatus aclnnHardshrinkGetWorkspaceSize(const aclTensor *self,
                                            const aclScalar *lambd,
                                            aclTensor *out,
                                            uint64_t *workspaceSize,
                                            aclOpExecutor **executor);

// Queues the work that `aclnnHardshrinkGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnHardshrink(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_HARDSHRINK_H_ */
