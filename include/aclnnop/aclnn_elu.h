/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ELU_H_
#define SOFTACL_ACLNNOP_ACLNN_ELU_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `scale * self` above zero, and `scale * alpha * (exp(inputScale * self) - 1)` below.
aclnnStatus aclnnEluGetWorkspaceSize(const aclTensor *self,
                                     const aclScalar *alpha,
                                     const aclScalar *scale,
                                     const aclScalar *inputScale,
                                     aclTensor *out,
                                     uint64_t *workspaceSize,
                                     aclOpExecutor **executor);

// Queues the work that `aclnnEluGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnElu(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnElu` in place.
aclnnStatus aclnnInplaceEluGetWorkspaceSize(aclTensor *selfRef,
                                            const aclScalar *alpha,
                                            const aclScalar *scale,
                                            const aclScalar *inputScale,
                                            uint64_t *workspaceSize,
                                            aclOpExecutor **executor);

// Queues the work that `aclnnInplaceEluGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceElu(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ELU_H_ */
