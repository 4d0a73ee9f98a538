/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_FMOD_SCALAR_H_
#define SOFTACL_ACLNNOP_ACLNN_FMOD_SCALAR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `aclnnFmodTensor`, with a scalar for `other`.
aclnnStatus aclnnFmodScalarGetWorkspaceSize(const aclTensor *self,
                                            const aclScalar *other,
                                            aclTensor *out,
                                            uint64_t *workspaceSize,
                                            aclOpExecutor **executor);

// Queues the work that `aclnnFmodScalarGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnFmodScalar(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

// `aclnnFmodScalar` in place.
aclnnStatus aclnnInplaceFmodScalarGetWorkspaceSize(aclTensor *selfRef,
                                                   const aclScalar *other,
                                                   uint64_t *workspaceSize,
                                                   aclOpExecutor **executor);

// Queues the work that `aclnnInplaceFmodScalarGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnInplaceFmodScalar(void *workspace,
                                   uint64_t workspaceSize,
                                   aclOpExecutor *executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_FMOD_SCALAR_H_ */
