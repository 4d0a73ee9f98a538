/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_KTHVALUE_H_
#define SOFTACL_ACLNNOP_ACLNN_KTHVALUE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The `k`th smallest element along `dim`, counted from 1, and its index.
aclnnStatus aclnnKthvalueGetWorkspaceSize(const aclTensor *self,
                                          int64_t k,
                                          int64_t dim,
                                          bool keepdim,
                                          aclTensor *values,
                                          aclTensor *indices,
                                          uint64_t *workspaceSize,
                                          aclOpExecutor **executor);

// Queues the work that `aclnnKthvalueGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnKthvalue(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_KTHVALUE_H_ */
