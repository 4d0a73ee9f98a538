/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_REDUCE_H_
#define SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_REDUCE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The sum of each channel, and the sum of its squares.
aclnnStatus aclnnBatchNormReduceGetWorkspaceSize(const aclTensor *self,
                                                 aclTensor *sum,
                                                 aclTensor *squareSum,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnBatchNormReduceGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnBatchNormReduce(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_REDUCE_H_ */
