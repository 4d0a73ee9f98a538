/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FFN_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_FFN_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `activation(x @ weight1 + bias1) @ weight2 + bias2`, for each expert's tokens. `expertTokens` holds counts, or running
// ends with `tokensIndexFlag`. The weights may be integers, and so may `x`.
aclnnStatus aclnnFFNV2GetWorkspaceSize(const aclTensor *x,
                                       const aclTensor *weight1,
                                       const aclTensor *weight2,
                                       const aclIntArray *expertTokens,
                                       const aclTensor *bias1,
                                       const aclTensor *bias2,
                                       const aclTensor *scale,
                                       const aclTensor *offset,
                                       const aclTensor *deqScale1,
                                       const aclTensor *deqScale2,
                                       const aclTensor *antiquantScale1,
                                       const aclTensor *antiquantScale2,
                                       const aclTensor *antiquantOffset1,
                                       const aclTensor *antiquantOffset2,
                                       const char *activation,
                                       int64_t innerPrecise,
                                       bool tokensIndexFlag,
                                       aclTensor *out,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnFFNV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnFFNV2(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FFN_V2_H_ */
