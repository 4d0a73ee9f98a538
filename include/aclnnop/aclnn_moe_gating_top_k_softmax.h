/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MOE_GATING_TOP_K_SOFTMAX_H_
#define SOFTACL_ACLNNOP_ACLNN_MOE_GATING_TOP_K_SOFTMAX_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The `k` largest values of the softmax of each row, and their experts. `rowIdx` numbers the results column by column.
aclnnStatus aclnnMoeGatingTopKSoftmaxGetWorkspaceSize(const aclTensor *x,
                                                      const aclTensor *finished,
                                                      int64_t k,
                                                      aclTensor *y,
                                                      aclTensor *expertIdx,
                                                      aclTensor *rowIdx,
                                                      uint64_t *workspaceSize,
                                                      aclOpExecutor **executor);

// Queues the work that `aclnnMoeGatingTopKSoftmaxGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMoeGatingTopKSoftmax(void *workspace,
                                      uint64_t workspaceSize,
                                      aclOpExecutor *executor,
                                      aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MOE_GATING_TOP_K_SOFTMAX_H_ */
