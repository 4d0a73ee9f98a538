/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_SOFTACL_MODEL_H_
#define SOFTACL_SOFTACL_MODEL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../acl/acl.h"

// In place of an output or status queue: the items are dropped.
#define SOFTACL_NO_QUEUE 4294967295

// Every item starts with a `softaclQueueHeader`. Those of inputs are checked, and those of outputs are filled in.
#define SOFTACL_QUEUE_HEADERS 1

// Inputs with the same request id form a run, in whatever order they arrive. It implies `SOFTACL_QUEUE_HEADERS`.
#define SOFTACL_QUEUE_MATCH_IDS 2

#define SOFTACL_QUEUE_MAX_RANK 14

typedef struct softaclQueueConfig {
  // `sizeof(softaclQueueConfig)`, by which later releases tell which fields there are.
  size_t structSize;
  const uint32_t *inputQ;
  size_t inputQNum;
  const uint32_t *outputQ;
  size_t outputQNum;
  // Gets a `softaclQueueStatus` for each request; or `SOFTACL_NO_QUEUE`.
  uint32_t statusQ;
  // `SOFTACL_QUEUE_` flags.
  uint32_t flags;
} softaclQueueConfig;

// Called once for each accepted request, in order, on the model's worker.
// After a failure, `aclGetRecentErrMsg` says why.
typedef void (*softaclModelListener)(uint32_t modelId, aclError result, aclmdlDataset *output, void *userData);

typedef struct softaclMemoryRange {
  void *address;
  size_t size;
} softaclMemoryRange;

// The 128 bytes that come before a tensor's data under `SOFTACL_QUEUE_HEADERS`.
typedef struct softaclQueueHeader {
  uint64_t requestId;
  // An `aclDataType`.
  int32_t dataType;
  uint32_t rank;
  int64_t dims[SOFTACL_QUEUE_MAX_RANK];
} softaclQueueHeader;

// An item of the status queue: one for each request, after its outputs.
typedef struct softaclQueueStatus {
  // From the first input's header; without headers, the requests count from 0.
  uint64_t requestId;
  uint32_t modelId;
  // `ACL_SUCCESS`, or why the request gave no outputs.
  int32_t result;
} softaclQueueStatus;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Compiles an ONNX file in this process and loads it. `flags` are atc's, such as `--input_shape=x:1,3`.
//
// With a stream, submitted requests run on it, and its allocator, if any, supplies the weight and work memory.
aclError softaclModelLoadOnnx(const char *modelPath,
                              const char *const *flags,
                              size_t flagCount,
                              aclrtStream stream,
                              uint32_t *modelId);

// The bytes may be freed after the call. They cannot refer to external data.
aclError softaclModelLoadOnnxFromMem(const void *model,
                                     size_t modelSize,
                                     const char *const *flags,
                                     size_t flagCount,
                                     aclrtStream stream,
                                     uint32_t *modelId);

// `aclmdlLoadFromFileWithQ`, with headers, request ids and a status queue.
aclError softaclModelLoadWithQueues(const char *modelPath, const struct softaclQueueConfig *config, uint32_t *modelId);

aclError softaclModelLoadFromMemWithQueues(const void *model,
                                           size_t modelSize,
                                           const struct softaclQueueConfig *config,
                                           uint32_t *modelId);

// Gives the model a worker that serves submitted requests in order. At most `queueDepth` may wait.
aclError softaclModelStart(uint32_t modelId, size_t queueDepth);

// Waits for the running request, and fails those that wait. Unloading does the same. Harmless if not started.
aclError softaclModelStop(uint32_t modelId);

// Queues a run with the datasets of `aclmdlExecute`, and returns at once. The memory and `output` must last until the
// listener is called. `ACL_ERROR_RT_QUEUE_FULL` means that it may be tried again.
aclError softaclModelSubmit(uint32_t modelId,
                            const aclmdlDataset *input,
                            aclmdlDataset *output,
                            softaclModelListener listener,
                            void *userData);

// `softaclModelSubmit`, returning the request's own result.
aclError softaclModelSubmitAndWait(uint32_t modelId, const aclmdlDataset *input, aclmdlDataset *output);

// How many submitted requests wait, and whether one is running.
aclError softaclModelGetBacklog(uint32_t modelId, size_t *waiting, bool *running);

// From 0, the most urgent, to 7. It applies to runs that start later.
aclError softaclModelSetPriority(uint32_t modelId, int32_t priority);

aclError softaclModelGetPriority(uint32_t modelId, int32_t *priority);

// Whether some shape of the model is known only at run time.
aclError softaclModelIsRanged(uint32_t modelId, bool *isRanged);

// The gear that was last set for the model, or else its largest. `count` gets the number of its values, which is 0 for
// a model without gears, and `values` the first `capacity` of them.
aclError softaclModelGetCurrentGear(uint32_t modelId, size_t *values, size_t capacity, size_t *count);

// The indexes of the inputs that a gear model's `--input_shape` named, in that flag's order, which is the order of
// `aclmdlSetInputDynamicDims`. `count` gets their number, and `indexes` the first `capacity` of them.
aclError softaclModelGetGearInputs(uint32_t modelId, size_t *indexes, size_t capacity, size_t *count);

// The bytes of work memory that a run uses; 0 for a range model.
aclError softaclModelGetPeakMemory(uint32_t modelId, size_t *size);

// Moves the work memory of a static or gear model to another block. The old one is never touched again.
aclError softaclModelSetWorkMemory(uint32_t modelId, void *workPtr, size_t workSize);

// Lets later runs take each output that they allocate from the allocator that is registered on their stream. For
// `aclmdlExecute`, that is the stream that the model was loaded on. Without an allocator, a run allocates as
// `aclrtMalloc` does. It is off by default. While it is on, free these outputs with `softaclModelFreeOutput`.
aclError softaclModelUseStreamAllocator(uint32_t modelId, bool enabled);

// Frees an output that a run allocated: through the allocator that it came from, or else as `aclrtFree` does. The
// model and the stream may be gone.
aclError softaclModelFreeOutput(void *output);

// Tells the model that an address range has new backing. `count` gets the number of parts of it that the model uses,
// and `parts` the first `capacity` of them.
aclError softaclModelNotifyRemap(uint32_t modelId,
                                 void *address,
                                 size_t size,
                                 struct softaclMemoryRange *parts,
                                 size_t capacity,
                                 size_t *count);

// Describes the model and its tasks. `size` gets the bytes needed, the final zero included; `text` may be NULL.
aclError softaclModelGetDebugJson(uint32_t modelId, char *text, size_t capacity, size_t *size);

// Lets later loads run the libraries of custom operators that model files carry.
// Allow it only for files that you trust.
aclError softaclAllowEmbeddedCode(bool allowed);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_SOFTACL_MODEL_H_ */
