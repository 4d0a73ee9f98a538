/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_POLAR_H_
#define SOFTACL_ACLNNOP_ACLNN_POLAR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Complex numbers from their magnitudes and angles, with broadcasting.
aclnnStatus aclnnPolarGetWorkspaceSize(const aclTensor *abs,
                                       const aclTensor *angle,
                                       aclTensor *out,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnPolarGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnPolar(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_POLAR_H_ */
