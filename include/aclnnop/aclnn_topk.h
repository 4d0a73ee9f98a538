/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_TOPK_H_
#define SOFTACL_ACLNNOP_ACLNN_TOPK_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The `k` largest or smallest elements along `dim`, and their indices. They are always sorted.
aclnnStatus aclnnTopkGetWorkspaceSize(const aclTensor *self,
                                      int64_t k,
                                      int64_t dim,
                                      bool largest,
                                      bool sorted,
                                      aclTensor *values,
                                      aclTensor *indices,
                                      uint64_t *workspaceSize,
                                      aclOpExecutor **executor);

// Queues the work that `aclnnTopkGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnTopk(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_TOPK_H_ */
