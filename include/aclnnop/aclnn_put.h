/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_PUT_H_
#define SOFTACL_ACLNNOP_ACLNN_PUT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Writes or adds `source` at these row-major positions. A negative one counts from the end.
aclnnStatus aclnnInplacePutGetWorkspaceSize(aclTensor *selfRef,
                                            const aclTensor *index,
                                            const aclTensor *source,
                                            bool accumulate,
                                            uint64_t *workspaceSize,
                                            aclOpExecutor **executor);

// Queues the work that `aclnnInplacePutGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplacePut(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_PUT_H_ */
