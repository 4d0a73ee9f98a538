/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GATHER_PA_KV_CACHE_H_
#define SOFTACL_ACLNNOP_ACLNN_GATHER_PA_KV_CACHE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Copies sequences out of paged caches, end to end. With `isSeqLensCumsum`, `seqLens` holds running totals from 0.
aclnnStatus aclnnGatherPaKvCacheGetWorkspaceSize(const aclTensor *keyCache,
                                                 const aclTensor *valueCache,
                                                 const aclTensor *blockTables,
                                                 const aclTensor *seqLens,
                                                 aclTensor *key,
                                                 aclTensor *value,
                                                 const aclTensor *seqOffset,
                                                 const char *cacheMode,
                                                 bool isSeqLensCumsum,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnGatherPaKvCacheGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGatherPaKvCache(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GATHER_PA_KV_CACHE_H_ */
