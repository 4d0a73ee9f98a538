/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_ATTENTION_UPDATE_H_
#define SOFTACL_ACLNNOP_ACLNN_ATTENTION_UPDATE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Merges the results of attention over parts of the keys, by their log sums. With an `updateType` of 1, `lseOut`
// receives the log sum of the whole.
aclnnStatus aclnnAttentionUpdateGetWorkspaceSize(const aclTensorList *lse,
                                                 const aclTensorList *localOut,
                                                 int64_t updateType,
                                                 aclTensor *out,
                                                 aclTensor *lseOut,
                                                 uint64_t *workspaceSize,
                                                 aclOpExecutor **executor);

// Queues the work that `aclnnAttentionUpdateGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnAttentionUpdate(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_ATTENTION_UPDATE_H_ */
