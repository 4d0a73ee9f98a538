/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CHANNEL_SHUFFLE_H_
#define SOFTACL_ACLNNOP_ACLNN_CHANNEL_SHUFFLE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Deals the channels of `groups` equal groups out in turn.
aclnnStatus aclnnChannelShuffleGetWorkspaceSize(const aclTensor *self,
                                                int64_t groups,
                                                aclTensor *out,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnChannelShuffleGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnChannelShuffle(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CHANNEL_SHUFFLE_H_ */
