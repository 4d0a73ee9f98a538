/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GEMMA_RMS_NORM_H_
#define SOFTACL_ACLNNOP_ACLNN_GEMMA_RMS_NORM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnRmsNorm` with `1 + gamma` for `gamma`.
aclnnStatus aclnnGemmaRmsNormGetWorkspaceSize(const aclTensor *self,
                                              const aclTensor *gamma,
                                              double epsilon,
                                              aclTensor *y,
                                              aclTensor *rstd,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnGemmaRmsNormGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGemmaRmsNorm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GEMMA_RMS_NORM_H_ */
