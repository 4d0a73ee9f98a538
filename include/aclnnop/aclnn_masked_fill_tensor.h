/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MASKED_FILL_TENSOR_H_
#define SOFTACL_ACLNNOP_ACLNN_MASKED_FILL_TENSOR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnInplaceMaskedFillScalar`, with a tensor of one element for `value`.
aclnnStatus aclnnInplaceMaskedFillTensorGetWorkspaceSize(aclTensor *selfRef,
                                                         const aclTensor *mask,
                                                         const aclTensor *value,
                                                         uint64_t *workspaceSize,
                                                         aclOpExecutor **executor);

// Queues the work that `aclnnInplaceMaskedFillTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceMaskedFillTensor(void *workspace,
                                         uint64_t workspaceSize,
                                         aclOpExecutor *executor,
                                         aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MASKED_FILL_TENSOR_H_ */
