/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SCATTER_PA_CACHE_H_
#define SOFTACL_ACLNNOP_ACLNN_SCATTER_PA_CACHE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Writes each token of `key` to its slot of a paged cache. A negative slot is skipped. Compression is not supported.
aclnnStatus aclnnScatterPaCacheGetWorkspaceSize(const aclTensor *key,
                                                aclTensor *keyCache,
                                                const aclTensor *slotMapping,
                                                const aclTensor *compressLens,
                                                const aclTensor *compressSeqOffsets,
                                                const aclTensor *seqLens,
                                                const char *cacheMode,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnScatterPaCacheGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnScatterPaCache(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SCATTER_PA_CACHE_H_ */
