/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNN_ACL_META_H_
#define SOFTACL_ACLNN_ACL_META_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../acl/acl_base.h"

#define ACLNN_SUCCESS 0

#define ACLNN_ERR_PARAM_NULLPTR 161001

#define ACLNN_ERR_PARAM_INVALID 161002

#define ACLNN_ERR_RUNTIME_ERROR 361001

#define ACLNN_ERR_INNER 561000

#define ACLNN_ERR_INNER_INFERSHAPE_ERROR 561001

#define ACLNN_ERR_INNER_TILING_ERROR 561002

#define ACLNN_ERR_INNER_FIND_KERNEL_ERROR 561003

#define ACLNN_ERR_INNER_CREATE_EXECUTOR 561101

#define ACLNN_ERR_INNER_NOT_TRANS_EXECUTOR 561102

#define ACLNN_ERR_INNER_NULLPTR 561103

typedef struct aclOpExecutor aclOpExecutor;

typedef struct aclScalar aclScalar;

typedef struct aclTensor aclTensor;

typedef int32_t aclnnStatus;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Describes a tensor in device memory, or returns NULL. `stride` and `offset` count elements, and a NULL `stride`
// means row-major. The arrays are copied. A launch checks the tensor against its allocation, not against `storageDims`.
struct aclTensor *aclCreateTensor(const int64_t *viewDims,
                                  uint64_t viewDimsNum,
                                  aclDataType dataType,
                                  const int64_t *stride,
                                  int64_t offset,
                                  aclFormat format,
                                  const int64_t *storageDims,
                                  uint64_t storageDimsNum,
                                  void *tensorData);

// Copies a value of `dataType` from host memory, or returns NULL.
struct aclScalar *aclCreateScalar(void *value, aclDataType dataType);

// Frees no device memory. Executors and queued work do not need the descriptor. NULL is accepted.
aclnnStatus aclDestroyTensor(const struct aclTensor *tensor);

// NULL is accepted.
aclnnStatus aclDestroyScalar(const struct aclScalar *scalar);

// Destroys an executor that has not been launched. NULL is accepted.
aclnnStatus aclDestroyAclOpExecutor(struct aclOpExecutor *executor);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNN_ACL_META_H_ */
