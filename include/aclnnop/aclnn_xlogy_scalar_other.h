/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_XLOGY_SCALAR_OTHER_H_
#define SOFTACL_ACLNNOP_ACLNN_XLOGY_SCALAR_OTHER_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnXLogYTensor`, with a scalar for `other`.
aclnnStatus aclnnXLogYScalarOtherGetWorkspaceSize(const aclTensor *self,
                                                  const aclScalar *other,
                                                  aclTensor *out,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnXLogYScalarOtherGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnXLogYScalarOther(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnXLogYScalarOther` in place.
aclnnStatus aclnnInplaceXLogYScalarOtherGetWorkspaceSize(aclTensor *selfRef,
                                                         const aclScalar *other,
                                                         uint64_t *workspaceSize,
                                                         aclOpExecutor **executor);

// Queues the work that `aclnnInplaceXLogYScalarOtherGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceXLogYScalarOther(void *workspace,
                                         uint64_t workspaceSize,
                                         aclOpExecutor *executor,
                                         aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_XLOGY_SCALAR_OTHER_H_ */
