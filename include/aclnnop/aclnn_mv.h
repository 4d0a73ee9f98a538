/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MV_H_
#define SOFTACL_ACLNNOP_ACLNN_MV_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The product of a matrix and a vector.
aclnnStatus aclnnMvGetWorkspaceSize(const aclTensor *self,
                                    const aclTensor *vec,
                                    aclTensor *out,
                                    int8_t cubeMathType,
                                    uint64_t *workspaceSize,
                                    aclOpExecutor **executor);

// Queues the work that `aclnnMvGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMv(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MV_H_ */
