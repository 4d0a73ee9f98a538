/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FAKE_QUANT_PER_TENSOR_AFFINE_CACHEMASK_H_
#define SOFTACL_ACLNNOP_ACLNN_FAKE_QUANT_PER_TENSOR_AFFINE_CACHEMASK_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnFakeQuantPerChannelAffineCachemask`, with one scale. If `fakeQuantEnabled` is below 1, it copies `self`.
aclnnStatus aclnnFakeQuantPerTensorAffineCachemaskGetWorkspaceSize(const aclTensor *self,
                                                                   const aclTensor *scale,
                                                                   const aclTensor *zeroPoint,
                                                                   float fakeQuantEnabled,
                                                                   int64_t quantMin,
                                                                   int64_t quantMax,
                                                                   aclTensor *out,
                                                                   aclTensor *mask,
                                                                   uint64_t *workspaceSize,
                                                                   aclOpExecutor **executor);

// Queues the work that `aclnnFakeQuantPerTensorAffineCachemaskGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnFakeQuantPerTensorAffineCachemask(void *workspace,
                                                   uint64_t workspaceSize,
                                                   aclOpExecutor *executor,
                                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FAKE_QUANT_PER_TENSOR_AFFINE_CACHEMASK_H_ */
