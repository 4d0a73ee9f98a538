/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_IS_IN_TENSOR_SCALAR_H_
#define SOFTACL_ACLNNOP_ACLNN_IS_IN_TENSOR_SCALAR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Whether each element equals the number `testElements`.
aclnnStatus aclnnIsInTensorScalarGetWorkspaceSize(const aclTensor *element,
                                                  const aclScalar *testElements,
                                                  bool assumeUnique,
                                                  bool invert,
                                                  aclTensor *out,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnIsInTensorScalarGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnIsInTensorScalar(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_IS_IN_TENSOR_SCALAR_H_ */
