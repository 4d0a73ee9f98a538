/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_TRANS_QUANT_PARAM_V3_H_
#define SOFTACL_ACLNNOP_ACLNN_TRANS_QUANT_PARAM_V3_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclnnTransQuantParamV2`. With a `roundMode` of 1, the scale is rounded to the nearest instead of cut.
aclnnStatus aclnnTransQuantParamV3GetWorkspaceSize(const aclTensor *scale,
                                                   const aclTensor *offset,
                                                   int64_t roundMode,
                                                   aclTensor *out,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnTransQuantParamV3GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnTransQuantParamV3(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_TRANS_QUANT_PARAM_V3_H_ */
