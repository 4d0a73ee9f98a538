/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_SOFTACL_CUSTOM_OP_H_
#define SOFTACL_SOFTACL_CUSTOM_OP_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../acl/acl.h"

// A library exports this one function, whose result lasts until the library is unloaded.
#ifdef __cplusplus
extern "C"
#endif
__attribute__((visibility("default"))) const struct softaclOpLibrary *softaclGetOpLibrary(void);

// Version 2 added `inPlaceInput`. Libraries of version 1 still load.
#define SOFTACL_OP_VERSION 2

#define SOFTACL_OP_MAX_RANK 16

#define SOFTACL_OP_MESSAGE_SIZE 256

// An attribute's values are `int64_t`.
#define SOFTACL_OP_INTS 0

// An attribute's values are `float`.
#define SOFTACL_OP_FLOATS 1

// An attribute's values are `const char *`.
#define SOFTACL_OP_STRINGS 2

// A dense, row-major tensor.
typedef struct softaclOpTensor {
  // An `aclDataType`; `ACL_DT_UNDEFINED` for an input that the node leaves out.
  int32_t dataType;
  uint32_t rank;
  int64_t dims[SOFTACL_OP_MAX_RANK];
  // In `infer`, NULL unless the tensor is a constant input. Inputs must not be written, except `inPlaceInput`.
  void *data;
} softaclOpTensor;

// An attribute of the node. A single value is a list of one.
typedef struct softaclOpAttribute {
  const char *name;
  // `SOFTACL_OP_INTS`, `SOFTACL_OP_FLOATS` or `SOFTACL_OP_STRINGS`.
  int32_t kind;
  size_t count;
  const void *values;
} softaclOpAttribute;

// One use of an operator. All of it is valid only during the callback.
typedef struct softaclOpCall {
  const char *nodeName;
  const struct softaclOpAttribute *attributes;
  size_t attributeCount;
  const struct softaclOpTensor *inputs;
  size_t inputCount;
  struct softaclOpTensor *outputs;
  size_t outputCount;
  // `infer` may set the size. `compute` then gets that much scratch memory, with arbitrary contents.
  void *workspace;
  size_t workspaceSize;
  // In `compute`, what `createState` made for the running model.
  void *state;
  // A callback that fails says why here.
  char message[SOFTACL_OP_MESSAGE_SIZE];
  // -1, unless `infer` sets it to the index of an input with the type and dims of output 0. In `compute`, output 0
  // then has that input's address and contents. The input is copied first only if its old contents are still needed.
  int32_t inPlaceInput;
} softaclOpCall;

// Returns 0 for success. It may be called on any thread, and for several models at once.
typedef int (*softaclOpCallback)(struct softaclOpCall *call);

typedef struct softaclOp {
  // The ONNX domain and operator type.
  const char *domain;
  const char *opType;
  // Sets the type, rank and dims of every output.
  softaclOpCallback infer;
  // Writes every element of every output. In an in-place output, it may leave elements as they are.
  softaclOpCallback compute;
  // Optional. Called on first use in each model or bundle; NULL is a failure. Calls on one state never overlap.
  void *(*createState)(void);
  // Optional. Called once for each state, when its model or bundle goes.
  void (*destroyState)(void *state);
} softaclOp;

typedef struct softaclOpLibrary {
  // `SOFTACL_OP_VERSION`.
  uint32_t version;
  const struct softaclOp *ops;
  size_t opCount;
} softaclOpLibrary;

#endif  /* SOFTACL_SOFTACL_CUSTOM_OP_H_ */
