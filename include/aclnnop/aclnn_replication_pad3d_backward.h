/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_REPLICATION_PAD3D_BACKWARD_H_
#define SOFTACL_ACLNNOP_ACLNN_REPLICATION_PAD3D_BACKWARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The gradient of `aclnnReplicationPad3d`.
aclnnStatus aclnnReplicationPad3dBackwardGetWorkspaceSize(const aclTensor *gradOutput,
                                                          const aclTensor *self,
                                                          const aclIntArray *padding,
                                                          aclTensor *gradInput,
                                                          uint64_t *workspaceSize,
                                                          aclOpExecutor **executor);

// Queues the work that `aclnnReplicationPad3dBackwardGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnReplicationPad3dBackward(void *workspace,
                                          uint64_t workspaceSize,
                                          aclOpExecutor *executor,
                                          aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_REPLICATION_PAD3D_BACKWARD_H_ */
