/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_GATHER_STATS_WITH_COUNTS_H_
#define SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_GATHER_STATS_WITH_COUNTS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Joins the means and the inverse deviations of several devices, and updates the running statistics.
aclnnStatus aclnnBatchNormGatherStatsWithCountsGetWorkspaceSize(const aclTensor *input,
                                                                const aclTensor *mean,
                                                                const aclTensor *invstd,
                                                                aclTensor *runningMean,
                                                                aclTensor *runningVar,
                                                                double momentum,
                                                                double eps,
                                                                const aclTensor *counts,
                                                                aclTensor *meanOut,
                                                                aclTensor *invstdOut,
                                                                uint64_t *workspaceSize,
                                                                aclOpExecutor **executor);

// Queues the work that `aclnnBatchNormGatherStatsWithCountsGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnBatchNormGatherStatsWithCounts(void *workspace,
                                                uint64_t workspaceSize,
                                                aclOpExecutor *executor,
                                                aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_GATHER_STATS_WITH_COUNTS_H_ */
