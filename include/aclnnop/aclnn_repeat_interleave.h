/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_REPEAT_INTERLEAVE_H_
#define SOFTACL_ACLNNOP_ACLNN_REPEAT_INTERLEAVE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// A vector that holds each index `i` as often as `repeats[i]` says.
aclnnStatus aclnnRepeatInterleaveTensorGetWorkspaceSize(const aclTensor *repeats,
                                                        int64_t outputSize,
                                                        aclTensor *out,
                                                        uint64_t *workspaceSize,
                                                        aclOpExecutor **executor);

// Queues the work that `aclnnRepeatInterleaveTensorGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRepeatInterleaveTensor(void *workspace,
                                        uint64_t workspaceSize,
                                        aclOpExecutor *executor,
                                        aclrtStream stream);

// Repeats each slice along `dim` as often as `repeats` says. The length of the result is taken from `out`.
aclnnStatus aclnnRepeatInterleaveWithDimGetWorkspaceSize(const aclTensor *self,
                                                         const aclTensor *repeats,
                                                         int64_t dim,
                                                         int64_t outputSize,
                                                         aclTensor *out,
                                                         uint64_t *workspaceSize,
                                                         aclOpExecutor **executor);

// Queues the work that `aclnnRepeatInterleaveWithDimGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRepeatInterleaveWithDim(void *workspace,
                                         uint64_t workspaceSize,
                                         aclOpExecutor *executor,
                                         aclrtStream stream);

// Repeats each element as often as `repeats` says, into a vector.
aclnnStatus aclnnRepeatInterleaveGetWorkspaceSize(const aclTensor *self,
                                                  const aclTensor *repeats,
                                                  int64_t outputSize,
                                                  aclTensor *out,
                                                  uint64_t *workspaceSize,
                                                  aclOpExecutor **executor);

// Queues the work that `aclnnRepeatInterleaveGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRepeatInterleave(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// Repeats each slice along `dim`. The length of the result follows from `repeats`, whatever `outputSize` is.
aclnnStatus aclnnRepeatInterleaveIntWithDimGetWorkspaceSize(const aclTensor *self,
                                                            int64_t repeats,
                                                            int64_t dim,
                                                            int64_t outputSize,
                                                            aclTensor *out,
                                                            uint64_t *workspaceSize,
                                                            aclOpExecutor **executor);

// Queues the work that `aclnnRepeatInterleaveIntWithDimGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRepeatInterleaveIntWithDim(void *workspace,
                                            uint64_t workspaceSize,
                                            aclOpExecutor *executor,
                                            aclrtStream stream);

// Repeats each element, into a vector.
aclnnStatus aclnnRepeatInterleaveIntGetWorkspaceSize(const aclTensor *self,
                                                     int64_t repeats,
                                                     int64_t outputSize,
                                                     aclTensor *out,
                                                     uint64_t *workspaceSize,
                                                     aclOpExecutor **executor);

// Queues the work that `aclnnRepeatInterleaveIntGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnRepeatInterleaveInt(void *workspace,
                                     uint64_t workspaceSize,
                                     aclOpExecutor *executor,
                                     aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_REPEAT_INTERLEAVE_H_ */
