/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_TRANS_QUANT_PARAM_V2_H_
#define SOFTACL_ACLNNOP_ACLNN_TRANS_QUANT_PARAM_V2_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Packs each scale, cut to 19 bits, and its offset, rounded to 9 bits, into a 64-bit word.
aclnnStatus aclnnTransQuantParamV2GetWorkspaceSize(const aclTensor *scale,
                                                   const aclTensor *offset,
                                                   aclTensor *out,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnTransQuantParamV2GetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnTransQuantParamV2(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_TRANS_QUANT_PARAM_V2_H_ */
