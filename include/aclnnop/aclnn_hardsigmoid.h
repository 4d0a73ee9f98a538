/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_HARDSIGMOID_H_
#define SOFTACL_ACLNNOP_ACLNN_HARDSIGMOID_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `self / 6 + 1 / 2`, kept from 0 to 1.
aclnnStatus aclnnHardsigmoidGetWorkspaceSize(const aclTensor *self,
                                             aclTensor *out,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnHardsigmoidGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnHardsigmoid(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnHardsigmoid` in place.
aclnnStatus aclnnInplaceHardsigmoidGetWorkspaceSize(aclTensor *selfRef,
                                                    uint64_t *workspaceSize,
                                                    aclOpExecutor **executor);

// Queues the work that `aclnnInplaceHardsigmoidGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceHardsigmoid(void *workspace,
                                    uint64_t workspaceSize,
                                    aclOpExecutor *executor,
                                    aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_HARDSIGMOID_H_ */
