/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_ZERO_INPLACE_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_ZERO_INPLACE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnInplaceZero` on each member of the lists.
aclnnStatus aclnnForeachZeroInplaceGetWorkspaceSize(aclTensorList *selfRef,
                                                    uint64_t *workspaceSize,
                                                    aclOpExecutor **executor);

// Queues the work that `aclnnForeachZeroInplaceGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachZeroInplace(void *workspace,
                                    uint64_t workspaceSize,
                                    aclOpExecutor *executor,
                                    aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_ZERO_INPLACE_H_ */
