/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BINARY_CROSS_ENTROPY_H_
#define SOFTACL_ACLNNOP_ACLNN_BINARY_CROSS_ENTROPY_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The binary cross entropy of probabilities, with their mean or sum if `reduction` is 1 or 2.
aclnnStatus aclnnBinaryCrossEntropyGetWorkspaceSize(const aclTensor *self,
                                                    const aclTensor *target,
                                                    const aclTensor *weight,
                                                    int64_t reduction,
                                                    aclTensor *out,
                                                    uint64_t *workspaceSize,
                                                    aclOpExecutor **executor);

// Queues the work that `aclnnBinaryCrossEntropyGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnBinaryCrossEntropy(void *workspace,
                                    uint64_t workspaceSize,
                                    aclOpExecutor *executor,
                                    aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BINARY_CROSS_ENTROPY_H_ */
