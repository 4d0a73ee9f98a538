/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_IM2COL_H_
#define SOFTACL_ACLNNOP_ACLNN_IM2COL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Copies each patch of an image to a column.
aclnnStatus aclnnIm2colGetWorkspaceSize(const aclTensor *self,
                                        const aclIntArray *kernelSize,
                                        const aclIntArray *dilation,
                                        const aclIntArray *padding,
                                        const aclIntArray *stride,
                                        aclTensor *out,
                                        uint64_t *workspaceSize,
                                        aclOpExecutor **executor);

// Queues the work that `aclnnIm2colGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnIm2col(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_IM2COL_H_ */
