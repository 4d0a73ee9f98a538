/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_DROPOUT_GEN_MASK_H_
#define SOFTACL_ACLNNOP_ACLNN_DROPOUT_GEN_MASK_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// A bit for each element of `shape`, padded to 128 bits. Each is 0 with probability `prob`.
aclnnStatus aclnnDropoutGenMaskGetWorkspaceSize(const aclIntArray *shape,
                                                double prob,
                                                int64_t seed,
                                                int64_t offset,
                                                aclTensor *mask,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnDropoutGenMaskGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnDropoutGenMask(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_DROPOUT_GEN_MASK_H_ */
