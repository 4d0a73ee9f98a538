/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_UPSAMPLE_NEAREST1D_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_UPSAMPLE_NEAREST1D_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Resizes one axis by copying the element under each pixel's start.
aclnnStatus aclnnUpsampleNearest1dV2GetWorkspaceSize(const aclTensor *self,
                                                     const aclIntArray *outputSize,
                                                     float scales,
                                                     aclTensor *out,
                                                     uint64_t *workspaceSize,
                                                     aclOpExecutor **executor);

// Queues the work that `aclnnUpsampleNearest1dV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnUpsampleNearest1dV2(void *workspace,
                                     uint64_t workspaceSize,
                                     aclOpExecutor *executor,
                                     aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_UPSAMPLE_NEAREST1D_V2_H_ */
