/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_RANDOM_TENSOR_H_
#define SOFTACL_ACLNNOP_ACLNN_RANDOM_TENSOR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnInplaceRandom` with the seed and offset on the device.
aclnnStatus aclnnInplaceRandomTensorGetWorkspaceSize(aclTensor *selfRef,
                                                     int64_t from,
                                                     int64_t to,
                                                     const aclTensor *seed,
                                                     const aclTensor *offset,
                                                     int64_t extraOffset,
                                                     uint64_t *workspaceSize,
                                                     aclOpExecutor **executor);

// Queues the work that `aclnnInplaceRandomTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceRandomTensor(void *workspace,
                                     uint64_t workspaceSize,
                                     aclOpExecutor *executor,
                                     aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_RANDOM_TENSOR_H_ */
