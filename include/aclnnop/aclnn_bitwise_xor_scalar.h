/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BITWISE_XOR_SCALAR_H_
#define SOFTACL_ACLNNOP_ACLNN_BITWISE_XOR_SCALAR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnBitwiseXorTensor`, with a scalar for `other`.
aclnnStatus aclnnBitwiseXorScalarGetWorkspaceSize(const aclTensor *self,
                                                  const aclScalar *other,
                                                  aclTensor *out,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnBitwiseXorScalarGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnBitwiseXorScalar(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnBitwiseXorScalar` in place.
aclnnStatus aclnnInplaceBitwiseXorScalarGetWorkspaceSize(aclTensor *selfRef,
                                                         const aclScalar *other,
                                                         uint64_t *workspaceSize,
                                                         aclOpExecutor **executor);

// Queues the work that `aclnnInplaceBitwiseXorScalarGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceBitwiseXorScalar(void *workspace,
                                         uint64_t workspaceSize,
                                         aclOpExecutor *executor,
                                         aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BITWISE_XOR_SCALAR_H_ */
