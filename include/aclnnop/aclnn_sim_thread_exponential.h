/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_SIM_THREAD_EXPONENTIAL_H_
#define SOFTACL_ACLNNOP_ACLNN_SIM_THREAD_EXPONENTIAL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Fills a tensor with exponential draws whose mean is `1 / lambd`. `count` is its number of elements.
aclnnStatus aclnnSimThreadExponentialGetWorkspaceSize(aclTensor *selfRef,
                                                      int64_t count,
                                                      double lambd,
                                                      int64_t seed,
                                                      int64_t offset,
                                                      uint64_t *workspaceSize,
                                                      aclOpExecutor **executor);

// Queues the work that `aclnnSimThreadExponentialGetWorkspaceSize` prepared, and consumes the executor.
aclnnStatus aclnnSimThreadExponential(void *workspace,
                                      uint64_t workspaceSize,
                                      aclOpExecutor *executor,
                                      aclrtStream stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNNOP_ACLNN_SIM_THREAD_EXPONENTIAL_H_ */
