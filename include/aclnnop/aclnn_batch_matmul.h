/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BATCH_MATMUL_H_
#define SOFTACL_ACLNNOP_ACLNN_BATCH_MATMUL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The products of two batches of matrices. A batch of one broadcasts.
aclnnStatus aclnnBatchMatMulGetWorkspaceSize(const aclTensor *self,
                                             const aclTensor *mat2,
                                             aclTensor *out,
                                             int8_t cubeMathType,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnBatchMatMulGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnBatchMatMul(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BATCH_MATMUL_H_ */
