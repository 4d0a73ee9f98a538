/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MOE_FINALIZE_ROUTING_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_MOE_FINALIZE_ROUTING_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `skip1 + skip2`, plus the sum over each token's choices of `scales * (row + bias)`. The slots are listed choice by
// choice for a `mode` of 0 or 1, and token by token for 2 or 3. A slot of -1 is a row of zeros.
aclnnStatus aclnnMoeFinalizeRoutingV2GetWorkspaceSize(const aclTensor *expandedPermutedRows,
                                                      const aclTensor *expandedSrcToDstRow,
                                                      const aclTensor *skip1,
                                                      const aclTensor *skip2,
                                                      const aclTensor *bias,
                                                      const aclTensor *scales,
                                                      const aclTensor *expertForSourceRow,
                                                      int64_t mode,
                                                      aclTensor *out,
                                                      uint64_t *workspaceSize,
                                                      aclOpExecutor **executor);

// Queues the work that `aclnnMoeFinalizeRoutingV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMoeFinalizeRoutingV2(void *workspace,
                                      uint64_t workspaceSize,
                                      aclOpExecutor *executor,
                                      aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MOE_FINALIZE_ROUTING_V2_H_ */
