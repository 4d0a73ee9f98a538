/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MASKED_SCALE_H_
#define SOFTACL_ACLNNOP_ACLNN_MASKED_SCALE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `self * mask * scale`.
aclnnStatus aclnnMaskedScaleGetWorkspaceSize(const aclTensor *self,
                                             const aclTensor *mask,
                                             double scale,
                                             aclTensor *out,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnMaskedScaleGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMaskedScale(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MASKED_SCALE_H_ */
