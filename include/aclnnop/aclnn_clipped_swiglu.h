/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CLIPPED_SWIGLU_H_
#define SOFTACL_ACLNNOP_ACLNN_CLIPPED_SWIGLU_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `a * sigmoid(alpha * a) * (b + bias)`, where `a` is at most `limit` and `b` lies within it. They are the halves along
// `dim`, or alternate if `interleaved`. Rows past the groups of `groupIndex` are computed too.
aclnnStatus aclnnClippedSwigluGetWorkspaceSize(const aclTensor *x,
                                               const aclTensor *groupIndex,
                                               int64_t dim,
                                               double alpha,
                                               double limit,
                                               double bias,
                                               bool interleaved,
                                               aclTensor *out,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnClippedSwigluGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnClippedSwiglu(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CLIPPED_SWIGLU_H_ */
