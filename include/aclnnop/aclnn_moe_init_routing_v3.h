/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MOE_INIT_ROUTING_V3_H_
#define SOFTACL_ACLNNOP_ACLNN_MOE_INIT_ROUTING_V3_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnMoeInitRoutingV2`, for the experts in `activeExpertRange`. A `rowIdxType` of 1 gives the choice in each slot.
// `quantMode` is -1 for none, 0 for fixed int8 and 1 for int8 with a scale for each row.
aclnnStatus aclnnMoeInitRoutingV3GetWorkspaceSize(const aclTensor *x,
                                                  const aclTensor *expertIdx,
                                                  const aclTensor *scale,
                                                  const aclTensor *offset,
                                                  int64_t activeNum,
                                                  int64_t expertCapacity,
                                                  int64_t expertNum,
                                                  int64_t dropPadMode,
                                                  int64_t expertTokensNumType,
                                                  bool expertTokensNumFlag,
                                                  int64_t quantMode,
                                                  const aclIntArray *activeExpertRange,
                                                  int64_t rowIdxType,
                                                  aclTensor *expandedX,
                                                  aclTensor *expandedRowIdx,
                                                  aclTensor *expertTokensCountOrCumsum,
                                                  aclTensor *expandedScale,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnMoeInitRoutingV3GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMoeInitRoutingV3(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MOE_INIT_ROUTING_V3_H_ */
