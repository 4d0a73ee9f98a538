/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_VAR_CORRECTION_H_
#define SOFTACL_ACLNNOP_ACLNN_VAR_CORRECTION_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The variance over `dim`. The squares are divided by their count less `correction`.
aclnnStatus aclnnVarCorrectionGetWorkspaceSize(const aclTensor *self,
                                               const aclIntArray *dim,
                                               int64_t correction,
                                               bool keepdim,
                                               aclTensor *out,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnVarCorrectionGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnVarCorrection(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_VAR_CORRECTION_H_ */
