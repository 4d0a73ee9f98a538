/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_AMIN_H_
#define SOFTACL_ACLNNOP_ACLNN_AMIN_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The smallest element over `dim`.
aclnnStatus aclnnAminGetWorkspaceSize(const aclTensor *self,
                                      const aclIntArray *dim,
                                      bool keepdim,
                                      aclTensor *out,
                                      uint64_t *workspaceSize,
                                      aclOpExecutor **executor);

// Queues the work that `aclnnAminGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAmin(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_AMIN_H_ */
