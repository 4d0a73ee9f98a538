/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ROPE_WITH_SIN_COS_CACHE_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_ROPE_WITH_SIN_COS_CACHE_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Rotates the first elements of each head by the rows of `cosSinCache` at `positions`. With a row of positions for each
// entry of `mropeSection`, the rows take turns: in sections if `cacheMode` is 0, and element by element if it is 1.
aclnnStatus aclnnRopeWithSinCosCacheV2GetWorkspaceSize(const aclTensor *positions,
                                                       const aclTensor *query,
                                                       const aclTensor *key,
                                                       const aclTensor *cosSinCache,
                                                       const aclIntArray *mropeSection,
                                                       int64_t headSize,
                                                       bool isNeoxStyle,
                                                       int64_t cacheMode,
                                                       aclTensor *queryOut,
                                                       aclTensor *keyOut,
                                                       uint64_t *workspaceSize,
                                                       aclOpExecutor **executor);

// Queues the work that `aclnnRopeWithSinCosCacheV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRopeWithSinCosCacheV2(void *workspace,
                                       uint64_t workspaceSize,
                                       aclOpExecutor *executor,
                                       aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ROPE_WITH_SIN_COS_CACHE_V2_H_ */
