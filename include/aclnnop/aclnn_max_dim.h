/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MAX_DIM_H_
#define SOFTACL_ACLNNOP_ACLNN_MAX_DIM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The largest element along `dim`, and its first index.
aclnnStatus aclnnMaxDimGetWorkspaceSize(const aclTensor *self,
                                        int64_t dim,
                                        bool keepdim,
                                        aclTensor *output,
                                        aclTensor *indices,
                                        uint64_t *workspaceSize,
                                        aclOpExecutor **executor);

// Queues the work that `aclnnMaxDimGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMaxDim(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MAX_DIM_H_ */
