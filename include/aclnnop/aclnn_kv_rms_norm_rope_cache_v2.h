/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_KV_RMS_NORM_ROPE_CACHE_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_KV_RMS_NORM_ROPE_CACHE_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnKvRmsNormRopeCache`. With `v`, all of `kv` is normalised and its first elements are then rotated, and `v` goes
// to `ckvCache`.
aclnnStatus aclnnKvRmsNormRopeCacheV2GetWorkspaceSize(const aclTensor *kv,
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
                                                      const aclTensor *v,
                                                      double epsilon,
                                                      const char *cacheMode,
                                                      bool isOutputKv,
                                                      aclTensor *kRope,
                                                      aclTensor *cKv,
                                                      uint64_t *workspaceSize,
                                                      aclOpExecutor **executor);

// Queues the work that `aclnnKvRmsNormRopeCacheV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnKvRmsNormRopeCacheV2(void *workspace,
                                      uint64_t workspaceSize,
                                      aclOpExecutor *executor,
                                      aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_KV_RMS_NORM_ROPE_CACHE_V2_H_ */
