/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FOREACH_POW_SCALAR_AND_TENSOR_H_
#define SOFTACL_ACLNNOP_ACLNN_FOREACH_POW_SCALAR_AND_TENSOR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnPowScalarTensor` on each member of the lists.
aclnnStatus aclnnForeachPowScalarAndTensorGetWorkspaceSize(const aclScalar *self,
                                                           const aclTensorList *exponent,
                                                           aclTensorList *out,
                                                           uint64_t *workspaceSize,
                                                           aclOpExecutor **executor);

// Queues the work that `aclnnForeachPowScalarAndTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnForeachPowScalarAndTensor(void *workspace,
                                           uint64_t workspaceSize,
                                           aclOpExecutor *executor,
                                           aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FOREACH_POW_SCALAR_AND_TENSOR_H_ */
