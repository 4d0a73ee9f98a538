/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ADDMV_H_
#define SOFTACL_ACLNNOP_ACLNN_ADDMV_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `beta * self + alpha * mat @ vec`.
aclnnStatus aclnnAddmvGetWorkspaceSize(const aclTensor *self,
                                       const aclTensor *mat,
                                       const aclTensor *vec,
                                       const aclScalar *alpha,
                                       const aclScalar *beta,
                                       aclTensor *out,
                                       int8_t cubeMathType,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnAddmvGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAddmv(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ADDMV_H_ */
