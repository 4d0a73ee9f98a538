/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FAST_LAYER_NORM_H_
#define SOFTACL_ACLNNOP_ACLNN_FAST_LAYER_NORM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The same as `aclnnLayerNorm`.
aclnnStatus aclnnFastLayerNormGetWorkspaceSize(const aclTensor *input,
                                               const aclIntArray *normalizedShape,
                                               const aclTensor *weight,
                                               const aclTensor *bias,
                                               double eps,
                                               aclTensor *output,
                                               aclTensor *meanOut,
                                               aclTensor *rstdOut,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnFastLayerNormGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnFastLayerNorm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FAST_LAYER_NORM_H_ */
