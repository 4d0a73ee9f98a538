/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_LERP_H_
#define SOFTACL_ACLNNOP_ACLNN_LERP_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `out = self + weight * (end - self)`, with broadcasting.
aclnnStatus aclnnLerpGetWorkspaceSize(const aclTensor *self,
                                      const aclTensor *end,
                                      const aclTensor *weight,
                                      aclTensor *out,
                                      uint64_t *workspaceSize,
                                      aclOpExecutor **executor);

// Queues the work that `aclnnLerpGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnLerp(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnLerp` in place.
aclnnStatus aclnnInplaceLerpGetWorkspaceSize(aclTensor *selfRef,
                                             const aclTensor *end,
                                             const aclTensor *weight,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnInplaceLerpGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceLerp(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_LERP_H_ */
