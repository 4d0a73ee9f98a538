/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_UPSAMPLE_NEAREST_EXACT1D_H_
#define SOFTACL_ACLNNOP_ACLNN_UPSAMPLE_NEAREST_EXACT1D_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Resizes one axis by copying the element under each pixel's centre.
aclnnStatus aclnnUpsampleNearestExact1dGetWorkspaceSize(const aclTensor *self,
                                                        const aclIntArray *outputSize,
                                                        double scales,
                                                        aclTensor *out,
                                                        uint64_t *workspaceSize,
                                                        aclOpExecutor **executor);

// Queues the work that `aclnnUpsampleNearestExact1dGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnUpsampleNearestExact1d(void *workspace,
                                        uint64_t workspaceSize,
                                        aclOpExecutor *executor,
                                        aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_UPSAMPLE_NEAREST_EXACT1D_H_ */
