/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_MULTINOMIAL_TENSOR_H_
#define SOFTACL_ACLNNOP_ACLNN_MULTINOMIAL_TENSOR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnMultinomial` with the seed and offset on the device.
aclnnStatus aclnnMultinomialTensorGetWorkspaceSize(const aclTensor *self,
                                                   int64_t numSamples,
                                                   bool replacement,
                                                   const aclTensor *seed,
                                                   const aclTensor *offset,
                                                   int64_t extraOffset,
                                                   aclTensor *out,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnMultinomialTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnMultinomialTensor(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_MULTINOMIAL_TENSOR_H_ */
