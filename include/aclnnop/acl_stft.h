/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACL_STFT_H_
#define SOFTACL_ACLNNOP_ACL_STFT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The short-time Fourier transform of a signal or of a batch, without padding. `window` is real, and may be NULL.
// 
// The result is `[batch, frequency, frame]`. Without `returnComplex`, it has a last axis for the two parts.
aclnnStatus aclStftGetWorkspaceSize(const aclTensor *self,
                                    const aclTensor *window,
                                    aclTensor *out,
                                    int64_t nFft,
                                    int64_t hopLength,
                                    int64_t winLength,
                                    bool normalized,
                                    bool onesided,
                                    bool returnComplex,
                                    uint64_t *workspaceSize,
                                    aclOpExecutor **executor);

// Queues the work that `aclStftGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclStft(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACL_STFT_H_ */
