/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CUMMAX_H_
#define SOFTACL_ACLNNOP_ACLNN_CUMMAX_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The largest element so far along `dim`, and its last index.
aclnnStatus aclnnCummaxGetWorkspaceSize(const aclTensor *self,
                                        int64_t dim,
                                        aclTensor *values,
                                        aclTensor *indices,
                                        uint64_t *workspaceSize,
                                        aclOpExecutor **executor);

// Queues the work that `aclnnCummaxGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnCummax(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CUMMAX_H_ */
