/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_PROD_DIM_H_
#define SOFTACL_ACLNNOP_ACLNN_PROD_DIM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The product along `dim`, as `dtype`.
aclnnStatus aclnnProdDimGetWorkspaceSize(const aclTensor *self,
                                         int64_t dim,
                                         bool keepdim,
                                         aclDataType dtype,
                                         aclTensor *out,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnProdDimGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnProdDim(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_PROD_DIM_H_ */
