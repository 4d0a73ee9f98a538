/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MASKED_SELECT_H_
#define SOFTACL_ACLNNOP_ACLNN_MASKED_SELECT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The elements where `mask` holds, as a vector. The two inputs broadcast.
aclnnStatus aclnnMaskedSelectGetWorkspaceSize(const aclTensor *self,
                                              const aclTensor *mask,
                                              aclTensor *out,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnMaskedSelectGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMaskedSelect(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MASKED_SELECT_H_ */
