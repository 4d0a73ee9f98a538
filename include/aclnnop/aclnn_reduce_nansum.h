/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_REDUCE_NANSUM_H_
#define SOFTACL_ACLNNOP_ACLNN_REDUCE_NANSUM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The sum over `dim`, in which NaN counts as 0.
aclnnStatus aclnnReduceNansumGetWorkspaceSize(const aclTensor *self,
                                              const aclIntArray *dim,
                                              bool keepdim,
                                              aclDataType dtype,
                                              aclTensor *out,
                                              uint64_t *workspaceSize,
                                              aclOpExecutor **executor);

// Queues the work that `aclnnReduceNansumGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnReduceNansum(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_REDUCE_NANSUM_H_ */
