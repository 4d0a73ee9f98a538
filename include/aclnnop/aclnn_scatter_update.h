/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SCATTER_UPDATE_H_
#define SOFTACL_ACLNNOP_ACLNN_SCATTER_UPDATE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Writes each batch item of `updates` into a cache, from a start along `axis` on. `indices` holds a start for each
// item, or a pair of a batch index and a start.
aclnnStatus aclnnInplaceScatterUpdateGetWorkspaceSize(aclTensor *selfRef,
                                                      const aclTensor *indices,
                                                      const aclTensor *updates,
                                                      int64_t axis,
                                                      uint64_t *workspaceSize,
                                                      aclOpExecutor **executor);

// Queues the work that `aclnnInplaceScatterUpdateGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceScatterUpdate(void *workspace,
                                      uint64_t workspaceSize,
                                      aclOpExecutor *executor,
                                      aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SCATTER_UPDATE_H_ */
