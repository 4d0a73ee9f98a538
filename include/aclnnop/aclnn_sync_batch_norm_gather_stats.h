/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SYNC_BATCH_NORM_GATHER_STATS_H_
#define SOFTACL_ACLNNOP_ACLNN_SYNC_BATCH_NORM_GATHER_STATS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Joins the sums of several devices to a mean and an inverse deviation, and updates the running statistics.
aclnnStatus aclnnSyncBatchNormGatherStatsGetWorkspaceSize(const aclTensor *sum,
                                                          const aclTensor *squareSum,
                                                          const aclTensor *counts,
                                                          aclTensor *runningMean,
                                                          aclTensor *runningVar,
                                                          float momentum,
                                                          float eps,
                                                          aclTensor *mean,
                                                          aclTensor *invstd,
                                                          uint64_t *workspaceSize,
                                                          aclOpExecutor **executor);

// Queues the work that `aclnnSyncBatchNormGatherStatsGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnSyncBatchNormGatherStats(void *workspace,
                                          uint64_t workspaceSize,
                                          aclOpExecutor *executor,
                                          aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SYNC_BATCH_NORM_GATHER_STATS_H_ */
