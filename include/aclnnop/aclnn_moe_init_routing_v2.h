/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MOE_INIT_ROUTING_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_MOE_INIT_ROUTING_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Sorts the choices by expert, copies the token of each, and gives the slot of each choice. With a `dropPadMode` of 1,
// each expert has `expertCapacity` slots. The counts are running totals for a flag of 1, and plain for 2.
aclnnStatus aclnnMoeInitRoutingV2GetWorkspaceSize(const aclTensor *x,
                                                  const aclTensor *expertIdx,
                                                  int64_t activeNum,
                                                  int64_t expertCapacity,
                                                  int64_t expertNum,
                                                  int64_t dropPadMode,
                                                  int64_t expertTokensCountOrCumsumFlag,
                                                  bool expertTokensBeforeCapacityFlag,
                                                  aclTensor *expandedX,
                                                  aclTensor *expandedRowIdx,
                                                  aclTensor *expertTokensCountOrCumsum,
                                                  aclTensor *expertTokensBeforeCapacity,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnMoeInitRoutingV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMoeInitRoutingV2(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MOE_INIT_ROUTING_V2_H_ */
