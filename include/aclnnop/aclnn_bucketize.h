/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_BUCKETIZE_H_
#define SOFTACL_ACLNNOP_ACLNN_BUCKETIZE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The bucket of each element, between sorted boundaries.
aclnnStatus aclnnBucketizeGetWorkspaceSize(const aclTensor *self,
                                           const aclTensor *boundaries,
                                           bool outInt32,
                                           bool right,
                                           aclTensor *out,
                                           uint64_t *workspaceSize,
                                           aclOpExecutor **executor);

// Queues the work that `aclnnBucketizeGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnBucketize(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_BUCKETIZE_H_ */
