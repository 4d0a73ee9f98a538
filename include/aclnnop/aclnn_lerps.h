/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_LERPS_H_
#define SOFTACL_ACLNNOP_ACLNN_LERPS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnLerp`, with a scalar for `weight`.
aclnnStatus aclnnLerpsGetWorkspaceSize(const aclTensor *self,
                                       const aclTensor *end,
                                       const aclScalar *weight,
                                       aclTensor *out,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnLerpsGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnLerps(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnLerps` in place.
aclnnStatus aclnnInplaceLerpsGetWorkspaceSize(aclTensor *selfRef,
                                              const aclTensor *end,
                                              const aclScalar *weight,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnInplaceLerpsGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceLerps(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_LERPS_H_ */
