/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_NPU_FORMAT_CAST_H_
#define SOFTACL_ACLNNOP_ACLNN_NPU_FORMAT_CAST_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Gives the shape of `src` and `ACL_FORMAT_ND`, because softacl keeps every tensor strided. Free the shape with
// `delete[]`.
aclnnStatus aclnnNpuFormatCastCalculateSizeAndFormat(const aclTensor *src,
                                                     int32_t dstFormat,
                                                     int32_t additionalDtype,
                                                     int64_t **dstShape,
                                                     uint64_t *dstShapeSize,
                                                     int32_t *actualFormat);

// Copies `src`. Every tensor stays strided on softacl, whichever format was asked for.
aclnnStatus aclnnNpuFormatCastGetWorkspaceSize(const aclTensor *src,
                                               aclTensor *dst,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnNpuFormatCastGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnNpuFormatCast(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_NPU_FORMAT_CAST_H_ */
