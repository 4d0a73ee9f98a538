/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_NORMAL_FLOAT_TENSOR_H_
#define SOFTACL_ACLNNOP_ACLNN_NORMAL_FLOAT_TENSOR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Normal draws with a deviation for each element.
aclnnStatus aclnnNormalFloatTensorGetWorkspaceSize(float mean,
                                                   const aclTensor *std,
                                                   int64_t seed,
                                                   int64_t offset,
                                                   aclTensor *out,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnNormalFloatTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnNormalFloatTensor(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_NORMAL_FLOAT_TENSOR_H_ */
