/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_INDEX_FILL_TENSOR_H_
#define SOFTACL_ACLNNOP_ACLNN_INDEX_FILL_TENSOR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnIndexFill` with the indices on the host.
aclnnStatus aclnnIndexFillTensorGetWorkspaceSize(const aclTensor *self,
                                                 int64_t dim,
                                                 const aclIntArray *index,
                                                 const aclScalar *value,
                                                 aclTensor *out,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnIndexFillTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnIndexFillTensor(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnIndexFillTensor`, in place.
aclnnStatus aclnnInplaceIndexFillTensorGetWorkspaceSize(aclTensor *selfRef,
                                                        int64_t dim,
                                                        const aclIntArray *index,
                                                        const aclScalar *value,
                                                        uint64_t *workspaceSize,
                                                        aclOpExecutor **executor);

// Queues the work that `aclnnInplaceIndexFillTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceIndexFillTensor(void *workspace,
                                        uint64_t workspaceSize,
                                        aclOpExecutor *executor,
                                        aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_INDEX_FILL_TENSOR_H_ */
