/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GELU_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_GELU_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// GELU. `approximate` is 0 for the erf form, and 1 for the tanh form.
aclnnStatus aclnnGeluV2GetWorkspaceSize(const aclTensor *self,
                                        int64_t approximate,
                                        aclTensor *out,
                                        uint64_t *workspaceSize,
                                        aclOpExecutor **executor);

// Queues the work that `aclnnGeluV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGeluV2(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GELU_V2_H_ */
