/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_AMP_UPDATE_SCALE_H_
#define SOFTACL_ACLNNOP_ACLNN_AMP_UPDATE_SCALE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Shrinks the loss scale after an overflow, and grows it after `growthInterval` steps without one.
aclnnStatus aclnnAmpUpdateScaleGetWorkspaceSize(const aclTensor *scale,
                                                const aclTensor *growthTracker,
                                                const aclTensor *foundInf,
                                                double growthFactor,
                                                double backoffFactor,
                                                int64_t growthInterval,
                                                aclTensor *scaleOut,
                                                aclTensor *growthTrackerOut,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnAmpUpdateScaleGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAmpUpdateScale(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_AMP_UPDATE_SCALE_H_ */
