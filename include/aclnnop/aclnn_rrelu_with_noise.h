/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_RRELU_WITH_NOISE_H_
#define SOFTACL_ACLNNOP_ACLNN_RRELU_WITH_NOISE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// A leaky ReLU. In training, the slopes are uniform draws, and `noise` gets each element's factor.
aclnnStatus aclnnRReluWithNoiseGetWorkspaceSize(const aclTensor *self,
                                                aclTensor *noise,
                                                const aclScalar *lower,
                                                const aclScalar *upper,
                                                bool training,
                                                int64_t seed,
                                                int64_t offset,
                                                aclTensor *out,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnRReluWithNoiseGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRReluWithNoise(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnRReluWithNoise`, in place.
aclnnStatus aclnnInplaceRReluWithNoiseGetWorkspaceSize(aclTensor *selfRef,
                                                       aclTensor *noise,
                                                       const aclScalar *lower,
                                                       const aclScalar *upper,
                                                       bool training,
                                                       int64_t seed,
                                                       int64_t offset,
                                                       uint64_t *workspaceSize,
                                                       aclOpExecutor **executor);

// Queues the work that `aclnnInplaceRReluWithNoiseGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceRReluWithNoise(void *workspace,
                                       uint64_t workspaceSize,
                                       aclOpExecutor *executor,
                                       aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_RRELU_WITH_NOISE_H_ */
