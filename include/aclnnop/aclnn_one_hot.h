/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ONE_HOT_H_
#define SOFTACL_ACLNNOP_ACLNN_ONE_HOT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Inserts an axis of `numClasses` entries, which hold `onValue` at each index and `offValue` elsewhere.
aclnnStatus aclnnOneHotGetWorkspaceSize(const aclTensor *self,
                                        int64_t numClasses,
                                        const aclTensor *onValue,
                                        const aclTensor *offValue,
                                        int64_t axis,
                                        aclTensor *out,
                                        uint64_t *workspaceSize,
                                        aclOpExecutor **executor);

// Queues the work that `aclnnOneHotGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnOneHot(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ONE_HOT_H_ */
