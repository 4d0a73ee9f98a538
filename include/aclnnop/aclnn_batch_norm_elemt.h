/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_ELEMT_H_
#define SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_ELEMT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Normalises each channel by a given mean and inverse deviation.
aclnnStatus aclnnBatchNormElemtGetWorkspaceSize(const aclTensor *input,
                                                const aclTensor *weight,
                                                const aclTensor *bias,
                                                const aclTensor *mean,
                                                const aclTensor *invstd,
                                                double eps,
                                                aclTensor *out,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnBatchNormElemtGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnBatchNormElemt(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_ELEMT_H_ */
