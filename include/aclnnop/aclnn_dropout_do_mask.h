/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_DROPOUT_DO_MASK_H_
#define SOFTACL_ACLNNOP_ACLNN_DROPOUT_DO_MASK_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `out = self * bit / (1 - prob)`, with the bits of `mask` from the lowest on. It also serves as the gradient.
aclnnStatus aclnnDropoutDoMaskGetWorkspaceSize(const aclTensor *self,
                                               const aclTensor *mask,
                                               double prob,
                                               aclTensor *out,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnDropoutDoMaskGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnDropoutDoMask(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_DROPOUT_DO_MASK_H_ */
