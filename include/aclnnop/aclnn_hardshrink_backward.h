/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_HARDSHRINK_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_HARDSHRINK_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnHardshrink`.
aclnnStatus aclnnHardshrinkBackwardGetWorkspaceSize(const aclTensor *gradOut,
                                                    const aclTensor *self,
                                                    const aclScalar *lambd,
                                                    aclTensor *gradInput,
                                                    uint64_t *workspaceSize,
                                                    aclOpExecutor **executor);

// Queues the work that `aclnnHardshrinkBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnHardshrinkBackward(void *workspace,
                                    uint64_t workspaceSize,
                                    aclOpExecutor *executor,
                                    aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_HARDSHRINK_BACKWARD_H_ */
