/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SVD_H_
#define SOFTACL_ACLNNOP_ACLNN_SVD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The singular value decomposition `A = u · diag(s) · vᵀ`. The signs of the vectors may differ from LAPACK's.
aclnnStatus aclnnSvdGetWorkspaceSize(const aclTensor *A,
                                     bool fullMatrices,
                                     bool computeUv,
                                     aclTensor *s,
                                     aclTensor *u,
                                     aclTensor *v,
                                     uint64_t *workspaceSize,
                                     aclOpExecutor **executor);

// Queues the work that `aclnnSvdGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnSvd(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SVD_H_ */
