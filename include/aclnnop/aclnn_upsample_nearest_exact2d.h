/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_UPSAMPLE_NEAREST_EXACT2D_H_
#define SOFTACL_ACLNNOP_ACLNN_UPSAMPLE_NEAREST_EXACT2D_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Resizes two axes by copying the element under each pixel's centre.
aclnnStatus aclnnUpsampleNearestExact2dGetWorkspaceSize(const aclTensor *self,
                                                        const aclIntArray *outputSize,
                                                        double scalesH,
                                                        double scalesW,
                                                        aclTensor *out,
                                                        uint64_t *workspaceSize,
                                                        aclOpExecutor **executor);

// Queues the work that `aclnnUpsampleNearestExact2dGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnUpsampleNearestExact2d(void *workspace,
                                        uint64_t workspaceSize,
                                        aclOpExecutor *executor,
                                        aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_UPSAMPLE_NEAREST_EXACT2D_H_ */
