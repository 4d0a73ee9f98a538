/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_INDEX_PUT_IMPL_H_
#define SOFTACL_ACLNNOP_ACLNN_INDEX_PUT_IMPL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Writes or adds `values` where `aclnnIndex` would read. The indices are always checked.
aclnnStatus aclnnIndexPutImplGetWorkspaceSize(aclTensor *selfRef,
                                              const aclTensorList *indices,
                                              const aclTensor *values,
                                              bool accumulate,
                                              bool unsafe_,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnIndexPutImplGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnIndexPutImpl(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_INDEX_PUT_IMPL_H_ */
