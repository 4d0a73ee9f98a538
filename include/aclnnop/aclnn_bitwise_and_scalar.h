/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BITWISE_AND_SCALAR_H_
#define SOFTACL_ACLNNOP_ACLNN_BITWISE_AND_SCALAR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnBitwiseAndTensor`, with a scalar for `other`.
aclnnStatus aclnnBitwiseAndScalarGetWorkspaceSize(const aclTensor *self,
                                                  const aclScalar *other,
                                                  aclTensor *out,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnBitwiseAndScalarGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnBitwiseAndScalar(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnBitwiseAndScalar` in place.
aclnnStatus aclnnInplaceBitwiseAndScalarGetWorkspaceSize(aclTensor *selfRef,
                                                         const aclScalar *other,
                                                         uint64_t *workspaceSize,
                                                         aclOpExecutor **executor);

// Queues the work that `aclnnInplaceBitwiseAndScalarGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceBitwiseAndScalar(void *workspace,
                                         uint64_t workspaceSize,
                                         aclOpExecutor *executor,
                                         aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BITWISE_AND_SCALAR_H_ */
