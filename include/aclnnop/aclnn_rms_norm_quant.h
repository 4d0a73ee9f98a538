/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_RMS_NORM_QUANT_H_
#define SOFTACL_ACLNNOP_ACLNN_RMS_NORM_QUANT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `(rms_norm(x) * gamma + beta) * scale + offset`, rounded to integers.
aclnnStatus aclnnRmsNormQuantGetWorkspaceSize(const aclTensor *x,
                                              const aclTensor *gamma,
                                              const aclTensor *beta,
                                              const aclTensor *scale,
                                              const aclTensor *offset,
                                              double epsilon,
                                              aclTensor *out,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnRmsNormQuantGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRmsNormQuant(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_RMS_NORM_QUANT_H_ */
