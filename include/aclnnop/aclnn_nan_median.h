/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_NAN_MEDIAN_H_
#define SOFTACL_ACLNNOP_ACLNN_NAN_MEDIAN_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The lower median of all elements that are not NaN.
aclnnStatus aclnnNanMedianGetWorkspaceSize(const aclTensor *self,
                                           aclTensor *out,
                                           uint64_t *workspaceSize,
                                           aclOpExecutor **executor);

// Queues the work that `aclnnNanMedianGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnNanMedian(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_NAN_MEDIAN_H_ */
