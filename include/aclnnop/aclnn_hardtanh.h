/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_HARDTANH_H_
#define SOFTACL_ACLNNOP_ACLNN_HARDTANH_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Keeps `self` from `minVal` to `maxVal`, which are converted to its type.
aclnnStatus aclnnHardtanhGetWorkspaceSize(const aclTensor *self,
                                          const aclScalar *minVal,
                                          const aclScalar *maxVal,
                                          aclTensor *out,
                                          uint64_t *workspaceSize,
                                          aclOpExecutor **executor);

// Queues the work that `aclnnHardtanhGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnHardtanh(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnHardtanh` in place.
aclnnStatus aclnnInplaceHardtanhGetWorkspaceSize(aclTensor *selfRef,
                                                 const aclScalar *minVal,
                                                 const aclScalar *maxVal,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnInplaceHardtanhGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceHardtanh(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_HARDTANH_H_ */
