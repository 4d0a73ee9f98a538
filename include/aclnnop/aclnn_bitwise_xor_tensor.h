/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BITWISE_XOR_TENSOR_H_
#define SOFTACL_ACLNNOP_ACLNN_BITWISE_XOR_TENSOR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The bitwise exclusive or of integers or bools.
aclnnStatus aclnnBitwiseXorTensorGetWorkspaceSize(const aclTensor *self,
                                                  const aclTensor *other,
                                                  aclTensor *out,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnBitwiseXorTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnBitwiseXorTensor(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnBitwiseXorTensor` in place.
aclnnStatus aclnnInplaceBitwiseXorTensorGetWorkspaceSize(aclTensor *selfRef,
                                                         const aclTensor *other,
                                                         uint64_t *workspaceSize,
                                                         aclOpExecutor **executor);

// Queues the work that `aclnnInplaceBitwiseXorTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceBitwiseXorTensor(void *workspace,
                                         uint64_t workspaceSize,
                                         aclOpExecutor *executor,
                                         aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BITWISE_XOR_TENSOR_H_ */
