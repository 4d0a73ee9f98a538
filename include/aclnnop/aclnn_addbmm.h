/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ADDBMM_H_
#define SOFTACL_ACLNNOP_ACLNN_ADDBMM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `beta * self`, plus `alpha` times the sum of the products of two batches of matrices.
aclnnStatus aclnnAddbmmGetWorkspaceSize(const aclTensor *self,
                                        const aclTensor *batch1,
                                        const aclTensor *batch2,
                                        const aclScalar *beta,
                                        const aclScalar *alpha,
                                        aclTensor *out,
                                        int8_t cubeMathType,
                                        uint64_t *workspaceSize,
                                        aclOpExecutor **executor);

// Queues the work that `aclnnAddbmmGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAddbmm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ADDBMM_H_ */
