/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SLICE_H_
#define SOFTACL_ACLNNOP_ACLNN_SLICE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Every `step`th slice along `dim` from `start` up to `end`, by Python's rules.
aclnnStatus aclnnSliceGetWorkspaceSize(const aclTensor *self,
                                       int64_t dim,
                                       int64_t start,
                                       int64_t end,
                                       int64_t step,
                                       aclTensor *out,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnSliceGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnSlice(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SLICE_H_ */
