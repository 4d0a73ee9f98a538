/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_ELEMT_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_ELEMT_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The input's gradient, from the sums over all devices. `count` has the number of elements on each.
aclnnStatus aclnnBatchNormElemtBackwardGetWorkspaceSize(const aclTensor *gradOut,
                                                        const aclTensor *input,
                                                        const aclTensor *mean,
                                                        const aclTensor *invstd,
                                                        const aclTensor *weight,
                                                        const aclTensor *sumDy,
                                                        const aclTensor *sumDyXmu,
                                                        const aclTensor *count,
                                                        aclTensor *gradInput,
                                                        uint64_t *workspaceSize,
                                                        aclOpExecutor **executor);

// Queues the work that `aclnnBatchNormElemtBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnBatchNormElemtBackward(void *workspace,
                                        uint64_t workspaceSize,
                                        aclOpExecutor *executor,
                                        aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BATCH_NORM_ELEMT_BACKWARD_H_ */
