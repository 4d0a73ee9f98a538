/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_INDEX_ADD_H_
#define SOFTACL_ACLNNOP_ACLNN_INDEX_ADD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Adds `alpha * source` to the slices along `dim` that `index` names.
aclnnStatus aclnnIndexAddGetWorkspaceSize(const aclTensor *self,
                                          int64_t dim,
                                          const aclTensor *index,
                                          const aclTensor *source,
                                          const aclScalar *alpha,
                                          aclTensor *out,
                                          uint64_t *workspaceSize,
                                          aclOpExecutor **executor);

// Queues the work that `aclnnIndexAddGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnIndexAdd(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_INDEX_ADD_H_ */
