/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_EQUAL_H_
#define SOFTACL_ACLNNOP_ACLNN_EQUAL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Whether the two tensors have equal shapes and elements, as a single bool.
aclnnStatus aclnnEqualGetWorkspaceSize(const aclTensor *self,
                                       const aclTensor *other,
                                       aclTensor *out,
                                       uint64_t *workspaceSize,
                                       aclOpExecutor **executor);

// Queues the work that `aclnnEqualGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnEqual(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_EQUAL_H_ */
