/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_REPLICATION_PAD2D_H_
#define SOFTACL_ACLNNOP_ACLNN_REPLICATION_PAD2D_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Pads the last two axes with copies of the edge.
aclnnStatus aclnnReplicationPad2dGetWorkspaceSize(const aclTensor *self,
                                                  const aclIntArray *padding,
                                                  aclTensor *out,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnReplicationPad2dGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnReplicationPad2d(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_REPLICATION_PAD2D_H_ */
