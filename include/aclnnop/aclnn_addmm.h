/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ADDMM_H_
#define SOFTACL_ACLNNOP_ACLNN_ADDMM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `beta * self + alpha * mat1 @ mat2`.
aclnnStatus aclnnAddmmGetWorkspaceSize(const aclTensor *self,
                                       const aclTensor *mat1,
                                       const aclTensor *mat2,
                                       const aclScalar *beta,
                                       const aclScalar *alpha,
                                       aclTensor *out,
                                       int8_t cubeMathType,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnAddmmGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAddmm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnAddmm` in place.
aclnnStatus aclnnInplaceAddmmGetWorkspaceSize(aclTensor *selfRef,
                                              const aclTensor *mat1,
                                              const aclTensor *mat2,
                                              const aclScalar *beta,
                                              const aclScalar *alpha,
                                              int8_t cubeMathType,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnInplaceAddmmGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceAddmm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ADDMM_H_ */
