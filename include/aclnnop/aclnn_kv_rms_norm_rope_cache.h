/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_KV_RMS_NORM_ROPE_CACHE_H_
#define SOFTACL_ACLNNOP_ACLNN_KV_RMS_NORM_ROPE_CACHE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Normalises the first elements of `kv` by `gamma` and rotates the rest, and writes them to two caches at `index`. The
// modes "PA_BLK_BNSD" and "PA_BLK_NZ" are not supported.
aclnnStatus aclnnKvRmsNormRopeCacheGetWorkspaceSize(const aclTensor *kv,
                                                    const aclTensor *gamma,
                                                    const aclTensor *cos,
                                                    const aclTensor *sin,
                                                    const aclTensor *index,
                                                    aclTensor *kCache,
                                                    aclTensor *ckvCache,
                                                    const aclTensor *kRopeScale,
                                                    const aclTensor *cKvScale,
                                                    const aclTensor *kRopeOffset,
                                                    const aclTensor *cKvOffset,
                                                    double epsilon,
                                                    const char *cacheMode,
                                                    bool isOutputKv,
                                                    aclTensor *kRope,
                                                    aclTensor *cKv,
                                                    uint64_t *workspaceSize,
                                                    aclOpExecutor **executor);

// Queues the work that `aclnnKvRmsNormRopeCacheGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnKvRmsNormRopeCache(void *workspace,
                                    uint64_t workspaceSize,
                                    aclOpExecutor *executor,
                                    aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_KV_RMS_NORM_ROPE_CACHE_H_ */
