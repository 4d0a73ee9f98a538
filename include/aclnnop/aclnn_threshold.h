/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_THRESHOLD_H_
#define SOFTACL_ACLNNOP_ACLNN_THRESHOLD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `value` where `self` is at most `threshold`, and `self` elsewhere.
aclnnStatus aclnnThresholdGetWorkspaceSize(const aclTensor *self,
                                           const aclScalar *threshold,
                                           const aclScalar *value,
                                           aclTensor *out,
                                           uint64_t *workspaceSize,
                                           aclOpExecutor **executor);

// Queues the work that `aclnnThresholdGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnThreshold(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnThreshold` in place.
aclnnStatus aclnnInplaceThresholdGetWorkspaceSize(aclTensor *selfRef,
                                                  const aclScalar *threshold,
                                                  const aclScalar *value,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnInplaceThresholdGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceThreshold(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_THRESHOLD_H_ */
