/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SWI_GLU_H_
#define SOFTACL_ACLNNOP_ACLNN_SWI_GLU_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `silu(a) * b`, where `a` and `b` are the halves of `self` along `dim`.
aclnnStatus aclnnSwiGluGetWorkspaceSize(const aclTensor *self,
                                        int64_t dim,
                                        aclTensor *out,
                                        uint64_t *workspaceSize,
                                        aclOpExecutor **executor);

// Queues the work that `aclnnSwiGluGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnSwiGlu(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SWI_GLU_H_ */
