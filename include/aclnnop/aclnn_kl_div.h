/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_KL_DIV_H_
#define SOFTACL_ACLNNOP_ACLNN_KL_DIV_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The terms of the Kullback-Leibler divergence, with their mean or sum if `reduction` is 1 or 2.
aclnnStatus aclnnKlDivGetWorkspaceSize(const aclTensor *self,
                                       const aclTensor *target,
                                       int64_t reduction,
                                       bool logTarget,
                                       aclTensor *out,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnKlDivGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnKlDiv(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_KL_DIV_H_ */
