/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACL_ACL_DUMP_H_
#define SOFTACL_ACL_ACL_DUMP_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "acl_base.h"

#define ACL_DUMP_MAX_FILE_PATH_LENGTH 4096

#define ACL_DUMP_MAX_SHAPE_NUM 25

#define ACL_OP_DUMP_OP_AICORE_ARGS 1

typedef enum acldumpType {
  AIC_ERR_BRIEF_DUMP = 1,
  AIC_ERR_NORM_DUMP = 2,
  AIC_ERR_DETAIL_DUMP = 3,
  DATA_DUMP = 4,
  OVERFLOW_DUMP = 5,
} acldumpType;

typedef enum acldumpTensorType {
  ACL_DUMP_TENSOR_INPUT = 0,
  ACL_DUMP_TENSOR_OUTPUT = 1,
  ACL_DUMP_TENSOR_WORKSPACE = 2,
} acldumpTensorType;

typedef enum acldumpTensorAddressType {
  ACL_DUMP_ADDR_PTR = 0,
  ACL_DUMP_ADDR_PTR_PTR = 1,
  ACL_DUMP_ADDR_RAW = 2,
} acldumpTensorAddressType;

typedef enum acldumpTensorPlacement {
  ACL_DUMP_PLACEMENT_DEVICE = 0,
  ACL_DUMP_PLACEMENT_HOST = 1,
  ACL_DUMP_PLACEMENT_END = 2,
} acldumpTensorPlacement;

// A part of a dump file: `bufLen` bytes that belong at `offset`.
typedef struct acldumpChunk {
  char fileName[ACL_DUMP_MAX_FILE_PATH_LENGTH];
  uint32_t bufLen;
  uint32_t isLastChunk;
  int64_t offset;
  int32_t flag;
  uint8_t dataBuf[0];
} acldumpChunk;

typedef struct acldumpTensorInfo {
  enum acldumpTensorType type;
  size_t tensorSize;
  int32_t format;
  int32_t dataType;
  int64_t *tensorAddr;
  enum acldumpTensorAddressType addrType;
  enum acldumpTensorPlacement placement;
  uint32_t argsOffset;
  uint32_t shapeNum;
  uint32_t originShapeNum;
  uint64_t shape[ACL_DUMP_MAX_SHAPE_NUM];
  uint64_t originShape[ACL_DUMP_MAX_SHAPE_NUM];
} acldumpTensorInfo;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Sends dumps to the function and writes no files. It is called on the thread that runs the model, with a chunk and
// that chunk's whole size, and returns 0 for success. `flag` must be 0.
aclError acldumpRegCallback(int32_t (*messageCallback)(const struct acldumpChunk *chunk, int32_t size), int32_t flag);

// Dumps go to files again.
void acldumpUnregCallback(void);

// The absolute `dump_path` if this kind of dump is on, else NULL. The text stays valid.
//
// Inferred: the three kinds of exception dump count as one.
const char *acldumpGetPath(enum acldumpType dumpType);

// The folder for the current device's exception dumps.
//
// Inferred: it needs an exception scene, and a current context.
aclError acldumpGetExceptionInfoPath(char *path, size_t maxLen);

// Dumps tensors of the caller's choice to `fileName.TIME` in the folder for exception dumps.
//
// Inferred: `userTag` is stored as the operator's name, `dataType` is an `aclDataType`, and a workspace is written as
// an output. `tensorAddr` must be the data's own address: `ACL_DUMP_ADDR_PTR_PTR` is refused.
aclError acldumpSaveExceptionInfo(const char *fileName,
                                  const char *userTag,
                                  const struct acldumpTensorInfo *tensors,
                                  size_t tensorCount);

// Refuses: a CPU's operators have no AI Core arguments.
aclError aclopStartDumpArgs(uint32_t dumpType, const char *path);

// Refuses: a CPU's operators have no AI Core arguments.
aclError aclopStopDumpArgs(uint32_t dumpType);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACL_ACL_DUMP_H_ */
