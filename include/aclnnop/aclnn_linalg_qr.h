/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_LINALG_QR_H_
#define SOFTACL_ACLNNOP_ACLNN_LINALG_QR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The QR factorisation: reduced (`mode` 0), complete (1), or only `r` (2).
aclnnStatus aclnnLinalgQrGetWorkspaceSize(const aclTensor *A,
                                          int64_t mode,
                                          aclTensor *q,
                                          aclTensor *r,
                                          uint64_t *workspaceSize,
                                          aclOpExecutor **executor);

// Queues the work that `aclnnLinalgQrGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnLinalgQr(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_LINALG_QR_H_ */
