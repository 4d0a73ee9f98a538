/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_RENORM_H_
#define SOFTACL_ACLNNOP_ACLNN_RENORM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Scales down each slice along `dim` whose norm of order `p` is above `maxnorm`.
aclnnStatus aclnnRenormGetWorkspaceSize(const aclTensor *self,
                                        const aclScalar *p,
                                        int64_t dim,
                                        const aclScalar *maxnorm,
                                        aclTensor *out,
                                        uint64_t *workspaceSize,
                                        aclOpExecutor **executor);

// Queues the work that `aclnnRenormGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRenorm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnRenorm`, in place.
aclnnStatus aclnnInplaceRenormGetWorkspaceSize(aclTensor *selfRef,
                                               const aclScalar *p,
                                               int64_t dim,
                                               const aclScalar *maxnorm,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnInplaceRenormGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceRenorm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_RENORM_H_ */
