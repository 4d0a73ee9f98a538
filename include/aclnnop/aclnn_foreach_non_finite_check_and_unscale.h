/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_NON_FINITE_CHECK_AND_UNSCALE_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_NON_FINITE_CHECK_AND_UNSCALE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Multiplies each member by `invScale`, and sets `foundInf` to 1 if one held an infinity or NaN.
aclnnStatus aclnnForeachNonFiniteCheckAndUnscaleGetWorkspaceSize(aclTensorList *selfRef,
                                                                 aclTensor *foundInf,
                                                                 const aclTensor *invScale,
                                                                 uint64_t *workspaceSize,
                                                                 aclOpExecutor **executor);

// Queues the work that `aclnnForeachNonFiniteCheckAndUnscaleGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachNonFiniteCheckAndUnscale(void *workspace,
                                                 uint64_t workspaceSize,
                                                 aclOpExecutor *executor,
                                                 aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_NON_FINITE_CHECK_AND_UNSCALE_H_ */
