/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_PRELU_H_
#define SOFTACL_ACLNNOP_ACLNN_PRELU_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnLeakyRelu`. `weight` holds one slope, or one for each index of axis 1.
aclnnStatus aclnnPreluGetWorkspaceSize(const aclTensor *self,
                                       const aclTensor *weight,
                                       aclTensor *out,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnPreluGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnPrelu(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_PRELU_H_ */
