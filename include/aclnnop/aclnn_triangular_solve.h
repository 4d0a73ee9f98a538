/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_TRIANGULAR_SOLVE_H_
#define SOFTACL_ACLNNOP_ACLNN_TRIANGULAR_SOLVE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Solves `A · solution = self`, or the system of the transpose, for a triangular `A`. The batch dims broadcast.
aclnnStatus aclnnTriangularSolveGetWorkspaceSize(const aclTensor *self,
                                                 const aclTensor *A,
                                                 bool upper,
                                                 bool transpose,
                                                 bool unitriangular,
                                                 aclTensor *solution,
                                                 aclTensor *clonedA,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnTriangularSolveGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnTriangularSolve(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_TRIANGULAR_SOLVE_H_ */
