/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_STD_MEAN_CORRECTION_H_
#define SOFTACL_ACLNNOP_ACLNN_STD_MEAN_CORRECTION_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The standard deviation and the mean over `dim`.
aclnnStatus aclnnStdMeanCorrectionGetWorkspaceSize(const aclTensor *self,
                                                   const aclIntArray *dim,
                                                   int64_t correction,
                                                   bool keepdim,
                                                   aclTensor *stdOut,
                                                   aclTensor *meanOut,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnStdMeanCorrectionGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnStdMeanCorrection(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_STD_MEAN_CORRECTION_H_ */
