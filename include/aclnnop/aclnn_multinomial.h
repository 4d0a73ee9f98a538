/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MULTINOMIAL_H_
#define SOFTACL_ACLNNOP_ACLNN_MULTINOMIAL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Draws classes from each row of probabilities. The task fails if one is negative or not finite, or if all are 0.
aclnnStatus aclnnMultinomialGetWorkspaceSize(const aclTensor *self,
                                             int64_t numSamples,
                                             bool replacement,
                                             int64_t seed,
                                             int64_t offset,
                                             aclTensor *out,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnMultinomialGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMultinomial(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MULTINOMIAL_H_ */
