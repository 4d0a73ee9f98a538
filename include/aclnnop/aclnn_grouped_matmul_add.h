/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_ADD_H_
#define SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_ADD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Adds the product over each group of the inner dim to that group's matrix in `selfRef`. `groupList` holds running ends.
aclnnStatus aclnnGroupedMatmulAddGetWorkspaceSize(const aclTensor *x,
                                                  const aclTensor *weight,
                                                  const aclTensor *groupList,
                                                  aclTensor *selfRef,
                                                  bool transposeX,
                                                  bool transposeWeight,
                                                  int64_t groupType,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnGroupedMatmulAddGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGroupedMatmulAdd(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_ADD_H_ */
