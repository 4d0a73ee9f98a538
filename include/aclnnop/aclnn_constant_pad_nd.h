/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CONSTANT_PAD_ND_H_
#define SOFTACL_ACLNNOP_ACLNN_CONSTANT_PAD_ND_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Pads with a number. A negative pad crops.
aclnnStatus aclnnConstantPadNdGetWorkspaceSize(const aclTensor *self,
                                               const aclIntArray *pad,
                                               const aclScalar *value,
                                               aclTensor *out,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnConstantPadNdGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnConstantPadNd(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CONSTANT_PAD_ND_H_ */
