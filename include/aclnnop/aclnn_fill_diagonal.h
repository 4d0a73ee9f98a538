/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FILL_DIAGONAL_H_
#define SOFTACL_ACLNNOP_ACLNN_FILL_DIAGONAL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Sets the elements whose indices are all equal. With `wrap`, the diagonal of a tall matrix starts again.
aclnnStatus aclnnInplaceFillDiagonalGetWorkspaceSize(aclTensor *selfRef,
                                                     const aclScalar *fillValue,
                                                     bool wrap,
                                                     uint64_t *workspaceSize,
                                                     aclOpExecutor **executor);

// Queues the work that `aclnnInplaceFillDiagonalGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceFillDiagonal(void *workspace,
                                     uint64_t workspaceSize,
                                     aclOpExecutor *executor,
                                     aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FILL_DIAGONAL_H_ */
