/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_HISTC_H_
#define SOFTACL_ACLNNOP_ACLNN_HISTC_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The counts of the elements in equal bins from `min` to `max`. If those are equal, the bins span the elements.
aclnnStatus aclnnHistcGetWorkspaceSize(const aclTensor *self,
                                       int64_t bins,
                                       const aclScalar *min,
                                       const aclScalar *max,
                                       aclTensor *out,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnHistcGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnHistc(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_HISTC_H_ */
