/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_WEIGHT_NZ_H_
#define SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_WEIGHT_NZ_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnGroupedMatmulV4`. The weights must be strided, as `aclnnNpuFormatCast` leaves them.
aclnnStatus aclnnGroupedMatmulWeightNzGetWorkspaceSize(const aclTensorList *x,
                                                       const aclTensorList *weight,
                                                       const aclTensorList *bias,
                                                       const aclTensorList *scale,
                                                       const aclTensorList *offset,
                                                       const aclTensorList *antiquantScale,
                                                       const aclTensorList *antiquantOffset,
                                                       const aclTensorList *perTokenScale,
                                                       const aclTensor *groupList,
                                                       const aclTensorList *activationInput,
                                                       const aclTensorList *activationQuantScale,
                                                       const aclTensorList *activationQuantOffset,
                                                       int64_t splitItem,
                                                       int64_t groupType,
                                                       int64_t groupListType,
                                                       int64_t actType,
                                                       const aclIntArray *tuningConfig,
                                                       int64_t quantPerGroupSize,
                                                       aclTensorList *result,
                                                       aclTensorList *actOut,
                                                       aclTensorList *dynamicQuantScaleOut,
                                                       uint64_t *workspaceSize,
                                                       aclOpExecutor **executor);

// Queues the work that `aclnnGroupedMatmulWeightNzGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnGroupedMatmulWeightNz(void *workspace,
                                       uint64_t workspaceSize,
                                       aclOpExecutor *executor,
                                       aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_WEIGHT_NZ_H_ */
