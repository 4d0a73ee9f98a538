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

typedef struct aclBoolArray aclBoolArray;

typedef struct aclFloatArray aclFloatArray;

typedef struct aclIntArray aclIntArray;

typedef struct aclOpExecutor aclOpExecutor;

typedef struct aclScalar aclScalar;

typedef struct aclScalarList aclScalarList;

typedef struct aclTensor aclTensor;

typedef struct aclTensorList aclTensorList;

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

// Copies `size` values, or returns NULL.
struct aclIntArray *aclCreateIntArray(const int64_t *value, uint64_t size);

// Copies `size` values, or returns NULL.
struct aclFloatArray *aclCreateFloatArray(const float *value, uint64_t size);

// Copies `size` values, or returns NULL.
struct aclBoolArray *aclCreateBoolArray(const bool *value, uint64_t size);

// Makes a list that owns these tensors, or returns NULL.
struct aclTensorList *aclCreateTensorList(const struct aclTensor *const *value, uint64_t size);

// Makes a list that owns these scalars, or returns NULL.
struct aclScalarList *aclCreateScalarList(const struct aclScalar *const *value, uint64_t size);

// Frees no device memory. Executors and queued work do not need the descriptor. NULL is accepted.
aclnnStatus aclDestroyTensor(const struct aclTensor *tensor);

// NULL is accepted.
aclnnStatus aclDestroyScalar(const struct aclScalar *scalar);

// NULL is accepted.
aclnnStatus aclDestroyIntArray(const struct aclIntArray *array);

// NULL is accepted.
aclnnStatus aclDestroyFloatArray(const struct aclFloatArray *array);

// NULL is accepted.
aclnnStatus aclDestroyBoolArray(const struct aclBoolArray *array);

// Destroys the list's tensors too. NULL is accepted.
aclnnStatus aclDestroyTensorList(const struct aclTensorList *array);

// Destroys the list's scalars too. NULL is accepted.
aclnnStatus aclDestroyScalarList(const struct aclScalarList *array);

// Keeps the executor after each launch, until `aclDestroyAclOpExecutor`. Call it between the two phases.
aclnnStatus aclSetAclOpExecutorRepeatable(struct aclOpExecutor *executor);

// Destroys an executor that is repeatable or has not been launched. Queued work does not need it. NULL is accepted.
aclnnStatus aclDestroyAclOpExecutor(struct aclOpExecutor *executor);

// Gives a tensor a new data pointer for later launches. `index` counts the tensor parameters from 0, and the tensors
// of a list one by one. The offset and the strides stay as they were.
aclnnStatus aclSetTensorAddr(struct aclOpExecutor *executor, size_t index, struct aclTensor *tensor, void *addr);

// Like `aclSetTensorAddr`, but `irIndex` counts a list as one, and `relativeIndex` is a place in that list.
aclnnStatus aclSetDynamicTensorAddr(struct aclOpExecutor *executor,
                                    size_t irIndex,
                                    size_t relativeIndex,
                                    struct aclTensorList *tensors,
                                    void *addr);

// Like `aclSetTensorAddr`, but `index` counts only inputs. The tensor that an in-place operator changes is an input.
aclnnStatus aclSetInputTensorAddr(struct aclOpExecutor *executor, size_t index, struct aclTensor *tensor, void *addr);

// Like `aclSetInputTensorAddr`, but `irIndex` counts a list as one, and `relativeIndex` is a place in that list.
aclnnStatus aclSetDynamicInputTensorAddr(struct aclOpExecutor *executor,
                                         size_t irIndex,
                                         size_t relativeIndex,
                                         struct aclTensorList *tensors,
                                         void *addr);

// Like `aclSetTensorAddr`, but `index` counts only outputs.
aclnnStatus aclSetOutputTensorAddr(struct aclOpExecutor *executor, size_t index, struct aclTensor *tensor, void *addr);

// Like `aclSetOutputTensorAddr`, but `irIndex` counts a list as one, and `relativeIndex` is a place in that list.
aclnnStatus aclSetDynamicOutputTensorAddr(struct aclOpExecutor *executor,
                                          size_t irIndex,
                                          size_t relativeIndex,
                                          struct aclTensorList *tensors,
                                          void *addr);

// An operator whose result's shape depends on data has set it when phase two returns. Free it with `delete[]`.
aclnnStatus aclGetViewShape(const struct aclTensor *tensor, int64_t **viewDims, uint64_t *viewDimsNum);

// An axis of length 1, and each axis of an empty tensor, has its row-major stride. Free the array with `delete[]`.
aclnnStatus aclGetViewStrides(const struct aclTensor *tensor, int64_t **stridesValue, uint64_t *stridesNum);

// Free the array with `delete[]`.
aclnnStatus aclGetStorageShape(const struct aclTensor *tensor, int64_t **storageDims, uint64_t *storageDimsNum);

aclnnStatus aclGetViewOffset(const struct aclTensor *tensor, int64_t *offset);

aclnnStatus aclGetFormat(const struct aclTensor *tensor, aclFormat *format);

aclnnStatus aclGetDataType(const struct aclTensor *tensor, aclDataType *dataType);

aclnnStatus aclGetRawTensorAddr(const struct aclTensor *tensor, void **addr);

aclnnStatus aclGetIntArraySize(const struct aclIntArray *array, uint64_t *size);

aclnnStatus aclGetFloatArraySize(const struct aclFloatArray *array, uint64_t *size);

aclnnStatus aclGetBoolArraySize(const struct aclBoolArray *array, uint64_t *size);

aclnnStatus aclGetTensorListSize(const struct aclTensorList *tensorList, uint64_t *size);

aclnnStatus aclGetScalarListSize(const struct aclScalarList *scalarList, uint64_t *size);

// Changes the data pointer. Executors that exist keep the old one.
aclnnStatus aclSetRawTensorAddr(struct aclTensor *tensor, void *addr);

// Makes a descriptor describe another tensor, with the parameters of `aclCreateTensor`.
aclnnStatus aclInitTensor(struct aclTensor *tensor,
                          const int64_t *viewDims,
                          uint64_t viewDimsNum,
                          aclDataType dataType,
                          const int64_t *stride,
                          int64_t offset,
                          aclFormat format,
                          const int64_t *storageDims,
                          uint64_t storageDimsNum,
                          void *tensorData);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACLNN_ACL_META_H_ */
