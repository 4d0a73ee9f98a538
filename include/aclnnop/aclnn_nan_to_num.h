/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_NAN_TO_NUM_H_
#define SOFTACL_ACLNNOP_ACLNN_NAN_TO_NUM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Replaces NaN and the two infinities.
aclnnStatus aclnnNanToNumGetWorkspaceSize(const aclTensor *self,
                                          float nan,
                                          float posinf,
                                          float neginf,
                                          aclTensor *out,
                                          uint64_t *workspaceSize,
                                          aclOpExecutor **executor);

// Queues the work that `aclnnNanToNumGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnNanToNum(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnNanToNum` in place.
aclnnStatus aclnnInplaceNanToNumGetWorkspaceSize(aclTensor *selfRef,
                                                 float nan,
                                                 float posinf,
                                                 float neginf,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnInplaceNanToNumGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceNanToNum(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_NAN_TO_NUM_H_ */
