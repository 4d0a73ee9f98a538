/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_DIV_H_
#define SOFTACL_ACLNNOP_ACLNN_DIV_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `out = self / other`, with broadcasting. Integers give float32.
aclnnStatus aclnnDivGetWorkspaceSize(const aclTensor *self,
                                     const aclTensor *other,
                                     aclTensor *out,
                                     uint64_t *workspaceSize,
                                     aclOpExecutor **executor);

// Queues the work that `aclnnDivGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnDiv(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnDiv` in place.
aclnnStatus aclnnInplaceDivGetWorkspaceSize(aclTensor *selfRef,
                                            const aclTensor *other,
                                            uint64_t *workspaceSize,
                                            aclOpExecutor **executor);

// Queues the work that `aclnnInplaceDivGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceDiv(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// Like `aclnnDiv`, with a scalar for `other`.
aclnnStatus aclnnDivsGetWorkspaceSize(const aclTensor *self,
                                      const aclScalar *other,
                                      aclTensor *out,
                                      uint64_t *workspaceSize,
                                      aclOpExecutor **executor);

// Queues the work that `aclnnDivsGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnDivs(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnDivs` in place.
aclnnStatus aclnnInplaceDivsGetWorkspaceSize(aclTensor *selfRef,
                                             const aclScalar *other,
                                             uint64_t *workspaceSize,
                                             aclOpExecutor **executor);

// Queues the work that `aclnnInplaceDivsGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceDivs(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// The quotient: as it is in `mode` 0, rounded towards zero in 1, and rounded down in 2.
aclnnStatus aclnnDivModGetWorkspaceSize(const aclTensor *self,
                                        const aclTensor *other,
                                        int32_t mode,
                                        aclTensor *out,
                                        uint64_t *workspaceSize,
                                        aclOpExecutor **executor);

// Queues the work that `aclnnDivModGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnDivMod(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnDivMod` in place.
aclnnStatus aclnnInplaceDivModGetWorkspaceSize(aclTensor *selfRef,
                                               const aclTensor *other,
                                               int32_t mode,
                                               uint64_t *workspaceSize,
                                               aclOpExecutor **executor);

// Queues the work that `aclnnInplaceDivModGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceDivMod(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// Like `aclnnDivMod`, with a scalar for `other`.
aclnnStatus aclnnDivModsGetWorkspaceSize(const aclTensor *self,
                                         const aclScalar *other,
                                         int32_t mode,
                                         aclTensor *out,
                                         uint64_t *workspaceSize,
                                         aclOpExecutor **executor);

// Queues the work that `aclnnDivModsGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnDivMods(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnDivMods` in place.
aclnnStatus aclnnInplaceDivModsGetWorkspaceSize(aclTensor *selfRef,
                                                const aclScalar *other,
                                                int32_t mode,
                                                uint64_t *workspaceSize,
                                                aclOpExecutor **executor);

// Queues the work that `aclnnInplaceDivModsGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceDivMods(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_DIV_H_ */
