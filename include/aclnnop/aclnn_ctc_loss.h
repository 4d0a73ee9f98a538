/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CTC_LOSS_H_
#define SOFTACL_ACLNNOP_ACLNN_CTC_LOSS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The loss of connectionist temporal classification for each sample. As in ATen, only the gradient heeds
// `zeroInfinity`.
aclnnStatus aclnnCtcLossGetWorkspaceSize(const aclTensor *logProbs,
                                         const aclTensor *targets,
                                         const aclIntArray *inputLengths,
                                         const aclIntArray *targetLengths,
                                         int64_t blank,
                                         bool zeroInfinity,
                                         aclTensor *negLogLikelihood,
                                         aclTensor *logAlpha,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnCtcLossGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnCtcLoss(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CTC_LOSS_H_ */
