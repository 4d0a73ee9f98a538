/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ADDCMUL_H_
#define SOFTACL_ACLNNOP_ACLNN_ADDCMUL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `out = self + value * tensor1 * tensor2`, with broadcasting.
aclnnStatus aclnnAddcmulGetWorkspaceSize(const aclTensor *self,
                                         const aclTensor *tensor1,
                                         const aclTensor *tensor2,
                                         const aclScalar *value,
                                         aclTensor *out,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnAddcmulGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAddcmul(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnAddcmul` in place.
aclnnStatus aclnnInplaceAddcmulGetWorkspaceSize(aclTensor *selfRef,
                                                const aclTensor *tensor1,
                                                const aclTensor *tensor2,
                                                const aclScalar *value,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnInplaceAddcmulGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceAddcmul(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ADDCMUL_H_ */
