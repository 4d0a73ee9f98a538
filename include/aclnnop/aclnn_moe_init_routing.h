/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MOE_INIT_ROUTING_H_
#define SOFTACL_ACLNNOP_ACLNN_MOE_INIT_ROUTING_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Sorts the choices by expert, and copies the token of each. `rowIdx` numbers the choices; `expandedRowIdx` gives the
// slot of each number.
aclnnStatus aclnnMoeInitRoutingGetWorkspaceSize(const aclTensor *x,
                                                const aclTensor *rowIdx,
                                                const aclTensor *expertIdx,
                                                int64_t activeNum,
                                                aclTensor *expandedX,
                                                aclTensor *expandedRowIdx,
                                                aclTensor *expandedExpertIdx,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnMoeInitRoutingGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMoeInitRouting(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MOE_INIT_ROUTING_H_ */
