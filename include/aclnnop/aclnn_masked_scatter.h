/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MASKED_SCATTER_H_
#define SOFTACL_ACLNNOP_ACLNN_MASKED_SCATTER_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Replaces the elements where `mask` holds by those of `source`, one after another.
aclnnStatus aclnnInplaceMaskedScatterGetWorkspaceSize(aclTensor *selfRef,
                                                      const aclTensor *mask,
                                                      const aclTensor *source,
                                                      uint64_t *workspaceSize,
                                                      aclOpExecutor **executor);

// Queues the work that `aclnnInplaceMaskedScatterGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceMaskedScatter(void *workspace,
                                      uint64_t workspaceSize,
                                      aclOpExecutor *executor,
                                      aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MASKED_SCATTER_H_ */
