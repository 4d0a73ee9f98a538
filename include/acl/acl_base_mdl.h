/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACL_ACL_BASE_MDL_H_
#define SOFTACL_ACL_ACL_BASE_MDL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "acl_base_rt.h"

#define ACL_UNKNOWN_RANK 0xFFFFFFFFFFFFFFFE

#define ACL_TENSOR_SHAPE_RANGE_NUM 2

#define ACL_TENSOR_VALUE_RANGE_NUM 2

typedef enum aclFormat {
  ACL_FORMAT_UNDEFINED = -1,
  ACL_FORMAT_NCHW = 0,
  ACL_FORMAT_NHWC = 1,
  ACL_FORMAT_ND = 2,
  ACL_FORMAT_NC1HWC0 = 3,
  ACL_FORMAT_FRACTAL_Z = 4,
  ACL_FORMAT_NC1HWC0_C04 = 12,
  ACL_FORMAT_HWCN = 16,
  ACL_FORMAT_NDHWC = 27,
  ACL_FORMAT_FRACTAL_NZ = 29,
  ACL_FORMAT_NCDHW = 30,
  ACL_FORMAT_NDC1HWC0 = 32,
  ACL_FRACTAL_Z_3D = 33,
  ACL_FORMAT_NC = 35,
  ACL_FORMAT_NCL = 47,
  ACL_FORMAT_FRACTAL_NZ_C0_16 = 50,
  ACL_FORMAT_FRACTAL_NZ_C0_32 = 51,
  ACL_FORMAT_FRACTAL_NZ_C0_2 = 52,
  ACL_FORMAT_FRACTAL_NZ_C0_4 = 53,
  ACL_FORMAT_FRACTAL_NZ_C0_8 = 54,
} aclFormat;

typedef enum aclMemType {
  ACL_MEMTYPE_DEVICE = 0,
  ACL_MEMTYPE_HOST = 1,
  ACL_MEMTYPE_HOST_COMPILE_INDEPENDENT = 2,
} aclMemType;

typedef struct aclTensorDesc aclTensorDesc;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// A dim of -1 is unknown, and a leading -2 stands for an unknown rank.
struct aclTensorDesc *aclCreateTensorDesc(aclDataType dataType,
                                          int numDims,
                                          const int64_t *dims,
                                          enum aclFormat format);

// On the first element of an array, destroys all of it. NULL is harmless.
void aclDestroyTensorDesc(const struct aclTensorDesc *desc);

aclDataType aclGetTensorDescType(const struct aclTensorDesc *desc);

enum aclFormat aclGetTensorDescFormat(const struct aclTensorDesc *desc);

// 0 if a dim is unknown.
size_t aclGetTensorDescElementCount(const struct aclTensorDesc *desc);

// In bytes; 0 if a dim is unknown.
size_t aclGetTensorDescSize(const struct aclTensorDesc *desc);

size_t aclGetTensorDescNumDims(const struct aclTensorDesc *desc);

// -1 on failure, as for an unknown dim. `aclGetTensorDescDimV2` tells them apart.
int64_t aclGetTensorDescDim(const struct aclTensorDesc *desc, size_t index);

aclError aclGetTensorDescDimV2(const struct aclTensorDesc *desc, size_t index, int64_t *dimSize);

aclError aclSetTensorShapeRange(struct aclTensorDesc *desc, size_t dimsCount, int64_t (*dimsRange)[2]);

aclError aclGetTensorDescDimRange(const struct aclTensorDesc *desc,
                                  size_t index,
                                  size_t dimRangeNum,
                                  int64_t *dimRange);

// NULL clears the name.
void aclSetTensorDescName(struct aclTensorDesc *desc, const char *name);

const char *aclGetTensorDescName(struct aclTensorDesc *desc);

// An element of an array from `aclmdlCreateAndGetOpDesc`.
struct aclTensorDesc *aclGetTensorDescByIndex(struct aclTensorDesc *desc, size_t index);

// The tensor's address, for a desc from `aclmdlCreateAndGetOpDesc`.
void *aclGetTensorDescAddress(const struct aclTensorDesc *desc);

aclError aclSetTensorOriginFormat(struct aclTensorDesc *desc, enum aclFormat format);

aclError aclSetTensorOriginShape(struct aclTensorDesc *desc, int numDims, const int64_t *dims);

// Only single-operator calls read the storage format. No getter reports it.
aclError aclSetTensorFormat(struct aclTensorDesc *desc, enum aclFormat format);

// Only single-operator calls read the storage format. No getter reports it.
aclError aclSetTensorStorageFormat(struct aclTensorDesc *desc, enum aclFormat format);

// Only single-operator calls read the storage shape. No getter reports it.
aclError aclSetTensorShape(struct aclTensorDesc *desc, int numDims, const int64_t *dims);

// Only single-operator calls read the storage shape. No getter reports it.
aclError aclSetTensorStorageShape(struct aclTensorDesc *desc, int numDims, const int64_t *dims);

// Copies the elements of an input of a single operator.
aclError aclSetTensorConst(struct aclTensorDesc *desc, void *dataBuffer, size_t length);

// A single-operator call copies an input that is on the host before it returns.
aclError aclSetTensorPlaceMent(struct aclTensorDesc *desc, enum aclMemType memType);

// No effect: single operators take their inputs by position.
aclError aclSetTensorDynamicInput(struct aclTensorDesc *desc, const char *dynamicInputName);

// No effect: single operators need no range of values.
aclError aclSetTensorValueRange(struct aclTensorDesc *desc, size_t valueCount, int64_t (*valueRange)[2]);

// Refuses: a card refuses it too.
aclError aclTransTensorDescFormat(const struct aclTensorDesc *srcDesc,
                                  enum aclFormat dstFormat,
                                  struct aclTensorDesc **dstDesc);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACL_ACL_BASE_MDL_H_ */
