/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ADDR_H_
#define SOFTACL_ACLNNOP_ACLNN_ADDR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `beta * self`, plus `alpha` times the outer product of two vectors.
aclnnStatus aclnnAddrGetWorkspaceSize(const aclTensor *self,
                                      const aclTensor *vec1,
                                      const aclTensor *vec2,
                                      const aclScalar *beta,
                                      const aclScalar *alpha,
                                      aclTensor *out,
                                      uint64_t *workspaceSize,
                                      aclOpExecutor **executor);

// Queues the work that `aclnnAddrGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAddr(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnAddr` in place.
aclnnStatus aclnnInplaceAddrGetWorkspaceSize(aclTensor *selfRef,
                                             const aclTensor *vec1,
                                             const aclTensor *vec2,
                                             const aclScalar *beta,
                                             const aclScalar *alpha,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnInplaceAddrGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceAddr(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ADDR_H_ */
