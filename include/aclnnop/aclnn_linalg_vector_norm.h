/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_LINALG_VECTOR_NORM_H_
#define SOFTACL_ACLNNOP_ACLNN_LINALG_VECTOR_NORM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The vector norm of order `ord` over `dim`, as `dtype`.
aclnnStatus aclnnLinalgVectorNormGetWorkspaceSize(const aclTensor *self,
                                                  const aclScalar *ord,
                                                  const aclIntArray *dim,
                                                  bool keepdim,
                                                  aclDataType dtype,
                                                  aclTensor *out,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnLinalgVectorNormGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnLinalgVectorNorm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_LINALG_VECTOR_NORM_H_ */
