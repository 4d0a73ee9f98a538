/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_STATS_H_
#define SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_STATS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The mean and the inverse deviation of each channel.
aclnnStatus aclnnBatchNormStatsGetWorkspaceSize(const aclTensor *input,
                                                double eps,
                                                aclTensor *mean,
                                                aclTensor *invstd,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnBatchNormStatsGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnBatchNormStats(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_STATS_H_ */
