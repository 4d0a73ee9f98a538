/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_POW_TENSOR_TENSOR_H_
#define SOFTACL_ACLNNOP_ACLNN_POW_TENSOR_TENSOR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `self` to the power of `exponent`.
aclnnStatus aclnnPowTensorTensorGetWorkspaceSize(const aclTensor *self,
                                                 const aclTensor *exponent,
                                                 aclTensor *out,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnPowTensorTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnPowTensorTensor(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnPowTensorTensor` in place.
aclnnStatus aclnnInplacePowTensorTensorGetWorkspaceSize(aclTensor *selfRef,
                                                        const aclTensor *exponent,
                                                        uint64_t *workspaceSize,
                                                        aclOpExecutor **executor);

// Queues the work that `aclnnInplacePowTensorTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplacePowTensorTensor(void *workspace,
                                        uint64_t workspaceSize,
                                        aclOpExecutor *executor,
                                        aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_POW_TENSOR_TENSOR_H_ */
