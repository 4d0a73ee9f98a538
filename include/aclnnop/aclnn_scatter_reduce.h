/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SCATTER_REDUCE_H_
#define SOFTACL_ACLNNOP_ACLNN_SCATTER_REDUCE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnScatter` with a sum (`reduction` 1), product (2), maximum (3), minimum (4) or mean (5).
aclnnStatus aclnnScatterReduceGetWorkspaceSize(const aclTensor *self,
                                               int64_t dim,
                                               const aclTensor *index,
                                               const aclTensor *src,
                                               int64_t reduction,
                                               bool includeSelf,
                                               aclTensor *out,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnScatterReduceGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnScatterReduce(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnScatterReduce`, in place.
aclnnStatus aclnnInplaceScatterReduceGetWorkspaceSize(aclTensor *selfRef,
                                                      int64_t dim,
                                                      const aclTensor *index,
                                                      const aclTensor *src,
                                                      int64_t reduction,
                                                      bool includeSelf,
                                                      uint64_t *workspaceSize,
                                                      aclOpExecutor **executor);

// Queues the work that `aclnnInplaceScatterReduceGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceScatterReduce(void *workspace,
                                      uint64_t workspaceSize,
                                      aclOpExecutor *executor,
                                      aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SCATTER_REDUCE_H_ */
