/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CONV_TBC_H_
#define SOFTACL_ACLNNOP_ACLNN_CONV_TBC_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// A convolution over time, of an input that is `[time, batch, channels]`.
aclnnStatus aclnnConvTbcGetWorkspaceSize(const aclTensor *self,
                                         const aclTensor *weight,
                                         const aclTensor *bias,
                                         int64_t pad,
                                         aclTensor *out,
                                         int8_t cubeMathType,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnConvTbcGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnConvTbc(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CONV_TBC_H_ */
