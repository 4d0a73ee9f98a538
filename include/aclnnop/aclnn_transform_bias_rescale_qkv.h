/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_TRANSFORM_BIAS_RESCALE_QKV_H_
#define SOFTACL_ACLNNOP_ACLNN_TRANSFORM_BIAS_RESCALE_QKV_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Adds the bias, splits the last axis into queries, keys and values by head, and divides the queries by the root of a
// head's width.
aclnnStatus aclnnTransformBiasRescaleQkvGetWorkspaceSize(const aclTensor *qkv,
                                                         const aclTensor *qkvBias,
                                                         int64_t numHeads,
                                                         aclTensor *q,
                                                         aclTensor *k,
                                                         aclTensor *v,
                                                         uint64_t *workspaceSize,
                                                         aclOpExecutor **executor);

// Queues the work that `aclnnTransformBiasRescaleQkvGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnTransformBiasRescaleQkv(void *workspace,
                                         uint64_t workspaceSize,
                                         aclOpExecutor *executor,
                                         aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_TRANSFORM_BIAS_RESCALE_QKV_H_ */
