/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SCATTER_PA_KV_CACHE_H_
#define SOFTACL_ACLNNOP_ACLNN_SCATTER_PA_KV_CACHE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnScatterPaCache` for keys and values. Their descriptors give their strides.
aclnnStatus aclnnScatterPaKvCacheGetWorkspaceSize(const aclTensor *key,
                                                  aclTensor *keyCache,
                                                  const aclTensor *slotMapping,
                                                  const aclTensor *value,
                                                  aclTensor *valueCache,
                                                  const aclTensor *compressLens,
                                                  const aclTensor *compressSeqOffsets,
                                                  const aclTensor *seqLens,
                                                  const char *cacheMode,
                                                  const char *scatterMode,
                                                  const aclIntArray *strides,
                                                  const aclIntArray *offsets,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnScatterPaKvCacheGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnScatterPaKvCache(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SCATTER_PA_KV_CACHE_H_ */
