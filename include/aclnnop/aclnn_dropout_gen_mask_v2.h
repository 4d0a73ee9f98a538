/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_DROPOUT_GEN_MASK_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_DROPOUT_GEN_MASK_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnDropoutGenMask`. `prob` is not rounded to `probDtype`.
aclnnStatus aclnnDropoutGenMaskV2GetWorkspaceSize(const aclIntArray *shape,
                                                  double prob,
                                                  int64_t seed,
                                                  int64_t offset,
                                                  aclDataType probDtype,
                                                  aclTensor *mask,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnDropoutGenMaskV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnDropoutGenMaskV2(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_DROPOUT_GEN_MASK_V2_H_ */
