/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ROUND_DECIMALS_H_
#define SOFTACL_ACLNNOP_ACLNN_ROUND_DECIMALS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Rounds to `decimals` places, with ties to even. For integers, `decimals` must be 0.
aclnnStatus aclnnRoundDecimalsGetWorkspaceSize(const aclTensor *self,
                                               int64_t decimals,
                                               aclTensor *out,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnRoundDecimalsGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRoundDecimals(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnRoundDecimals` in place.
aclnnStatus aclnnInplaceRoundDecimalsGetWorkspaceSize(aclTensor *selfRef,
                                                      int64_t decimals,
                                                      uint64_t *workspaceSize,
                                                      aclOpExecutor **executor);

// Queues the work that `aclnnInplaceRoundDecimalsGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceRoundDecimals(void *workspace,
                                      uint64_t workspaceSize,
                                      aclOpExecutor *executor,
                                      aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ROUND_DECIMALS_H_ */
