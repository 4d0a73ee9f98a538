/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_VAR_MEAN_H_
#define SOFTACL_ACLNNOP_ACLNN_VAR_MEAN_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The variance and the mean over `dim`.
aclnnStatus aclnnVarMeanGetWorkspaceSize(const aclTensor *self,
                                         const aclIntArray *dim,
                                         int64_t correction,
                                         bool keepdim,
                                         aclTensor *var,
                                         aclTensor *mean,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnVarMeanGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnVarMean(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_VAR_MEAN_H_ */
