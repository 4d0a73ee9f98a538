/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_CHUNK_CAT_H_
#define SOFTACL_ACLNNOP_ACLNN_CHUNK_CAT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Pads each tensor along `dim` with zeros, cuts it into `numChunks` flat chunks, and joins the chunks of each number.
aclnnStatus aclnnChunkCatGetWorkspaceSize(const aclTensorList *tensors,
                                          int64_t dim,
                                          int64_t numChunks,
                                          aclTensor *out,
                                          uint64_t *workspaceSize,
                                          aclOpExecutor **executor);

// Queues the work that `aclnnChunkCatGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnChunkCat(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_CHUNK_CAT_H_ */
