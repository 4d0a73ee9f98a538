/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACL_ACL_MDL_H_
#define SOFTACL_ACL_ACL_MDL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "acl_base.h"
#include "acl_rt.h"

#define ACL_ATTR_NAME_DATA_DUMP_ORIGIN_OP_NAMES "_datadump_original_op_names"

#define ACL_DIM_ENDPOINTS 2

#define ACL_MAX_DIM_CNT 128

#define ACL_MAX_TENSOR_NAME_LEN 128

typedef enum aclmdlExecConfigAttr {
  ACL_MDL_STREAM_SYNC_TIMEOUT = 0,
  ACL_MDL_EVENT_SYNC_TIMEOUT = 1,
  ACL_MDL_WORK_ADDR_PTR = 2,
  ACL_MDL_WORK_SIZET = 3,
  ACL_MDL_MPAIMID_SIZET = 4,
  ACL_MDL_AICQOS_SIZET = 5,
  ACL_MDL_AICOST_SIZET = 6,
  ACL_MDL_MEC_TIMETHR_SIZET = 7,
  ACL_MDL_EXEC_PRIORITY_INT32 = 8,
  ACL_MDL_NPU_PERF_MODE = 9,
} aclmdlExecConfigAttr;

typedef struct aclmdlDataset aclmdlDataset;

typedef struct aclmdlDesc aclmdlDesc;

typedef struct aclmdlExecConfigHandle aclmdlExecConfigHandle;

typedef struct aclmdlIODims {
  char name[ACL_MAX_TENSOR_NAME_LEN];
  size_t dimCount;
  int64_t dims[ACL_MAX_DIM_CNT];
} aclmdlIODims;

typedef struct aclmdlIODimsRange {
  size_t rangeCount;
  int64_t range[ACL_MAX_DIM_CNT][ACL_DIM_ENDPOINTS];
} aclmdlIODimsRange;

typedef struct aclmdlExeOMDesc {
  size_t workSize;
  size_t weightSize;
  size_t modelDescSize;
  size_t kernelSize;
  size_t kernelArgsSize;
  size_t staticTaskSize;
  size_t dynamicTaskSize;
  size_t fifoTaskSize;
  size_t reserved[8];
} aclmdlExeOMDesc;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

struct aclmdlDataset *aclmdlCreateDataset(void);

// Frees neither its buffers nor their memory.
aclError aclmdlDestroyDataset(const struct aclmdlDataset *dataset);

// The buffer is borrowed: its address and size are read at each run.
aclError aclmdlAddDatasetBuffer(struct aclmdlDataset *dataset, aclDataBuffer *dataBuffer);

size_t aclmdlGetDatasetNumBuffers(const struct aclmdlDataset *dataset);

aclDataBuffer *aclmdlGetDatasetBuffer(const struct aclmdlDataset *dataset, size_t index);

// Gives an input its shape for later runs. The desc is copied, and only its dims count. NULL clears it.
aclError aclmdlSetDatasetTensorDesc(struct aclmdlDataset *dataset, aclTensorDesc *tensorDesc, size_t index);

// After a run of a range model, an output's real shape. The dataset owns it. NULL if there is none.
aclTensorDesc *aclmdlGetDatasetTensorDesc(const struct aclmdlDataset *dataset, size_t index);

struct aclmdlDesc *aclmdlCreateDesc(void);

aclError aclmdlDestroyDesc(struct aclmdlDesc *modelDesc);

// The description stays readable after the model is unloaded.
aclError aclmdlGetDesc(struct aclmdlDesc *modelDesc, uint32_t modelId);

aclError aclmdlGetDescFromFile(struct aclmdlDesc *modelDesc, const char *modelPath);

aclError aclmdlGetDescFromMem(struct aclmdlDesc *modelDesc, const void *model, size_t modelSize);

// Counts the input that selects a gear too.
size_t aclmdlGetNumInputs(struct aclmdlDesc *modelDesc);

// Bytes for the largest shape; 0 if that has no bound.
size_t aclmdlGetInputSizeByIndex(struct aclmdlDesc *modelDesc, size_t index);

// -1 on an axis that varies.
aclError aclmdlGetInputDims(const struct aclmdlDesc *modelDesc, size_t index, struct aclmdlIODims *dims);

const char *aclmdlGetInputNameByIndex(const struct aclmdlDesc *modelDesc, size_t index);

aclFormat aclmdlGetInputFormat(const struct aclmdlDesc *modelDesc, size_t index);

aclDataType aclmdlGetInputDataType(const struct aclmdlDesc *modelDesc, size_t index);

aclError aclmdlGetInputIndexByName(const struct aclmdlDesc *modelDesc, const char *name, size_t *index);

size_t aclmdlGetNumOutputs(struct aclmdlDesc *modelDesc);

// Bytes for the largest shape; 0 if that has no bound.
size_t aclmdlGetOutputSizeByIndex(struct aclmdlDesc *modelDesc, size_t index);

// A gear model gives its largest gear's; a range model gives -1 where a dim is unknown.
aclError aclmdlGetOutputDims(const struct aclmdlDesc *modelDesc, size_t index, struct aclmdlIODims *dims);

const char *aclmdlGetOutputNameByIndex(const struct aclmdlDesc *modelDesc, size_t index);

aclFormat aclmdlGetOutputFormat(const struct aclmdlDesc *modelDesc, size_t index);

aclDataType aclmdlGetOutputDataType(const struct aclmdlDesc *modelDesc, size_t index);

aclError aclmdlGetOutputIndexByName(const struct aclmdlDesc *modelDesc, const char *name, size_t *index);

aclError aclmdlGetInputDimsV2(const struct aclmdlDesc *modelDesc, size_t index, struct aclmdlIODims *dims);

// A high of -1 is no bound. A gear model gives no ranges.
aclError aclmdlGetInputDimsRange(const struct aclmdlDesc *modelDesc, size_t index, struct aclmdlIODimsRange *dimsRange);

// An output's dims under the gear that was last set for the model.
aclError aclmdlGetCurOutputDims(const struct aclmdlDesc *modelDesc, size_t index, struct aclmdlIODims *dims);

// The whole name of a tensor, given that or the alias in a dims struct; NULL for anything else.
const char *aclmdlGetTensorRealName(const struct aclmdlDesc *modelDesc, const char *name);

// Knows only `ACL_ATTR_NAME_DATA_DUMP_ORIGIN_OP_NAMES`: the operators fused into this one, each as `[length]name`.
const char *aclmdlGetOpAttr(struct aclmdlDesc *modelDesc, const char *opName, const char *attr);

// Runs on the calling thread. An output with a NULL address is allocated as by `aclrtMalloc`.
aclError aclmdlExecute(uint32_t modelId, const struct aclmdlDataset *input, struct aclmdlDataset *output);

// As `aclmdlExecute`, but runs on the stream and synchronises it.
aclError aclmdlExecuteV2(uint32_t modelId,
                         const struct aclmdlDataset *input,
                         struct aclmdlDataset *output,
                         aclrtStream stream,
                         const struct aclmdlExecConfigHandle *handle);

// Captures addresses, sizes and shapes, and queues the run. If a shape depends on data it waits for the run too.
aclError aclmdlExecuteAsync(uint32_t modelId,
                            const struct aclmdlDataset *input,
                            struct aclmdlDataset *output,
                            aclrtStream stream);

// The same as `aclmdlExecuteAsync`.
aclError aclmdlExecuteAsyncV2(uint32_t modelId,
                              const struct aclmdlDataset *input,
                              struct aclmdlDataset *output,
                              aclrtStream stream,
                              const struct aclmdlExecConfigHandle *handle);

struct aclmdlExecConfigHandle *aclmdlCreateExecConfigHandle(void);

aclError aclmdlDestroyExecConfigHandle(const struct aclmdlExecConfigHandle *handle);

// Knows the two timeouts: `int32_t` milliseconds, or -1 for none. A run waits for no event, so that one never expires.
aclError aclmdlSetExecConfigOpt(struct aclmdlExecConfigHandle *handle,
                                enum aclmdlExecConfigAttr attr,
                                const void *attrValue,
                                size_t valueSize);

// The operator that failed in a task, for use in an exception callback. Step through each array with
// `aclGetTensorDescByIndex`, and free it with one `aclDestroyTensorDesc`.
aclError aclmdlCreateAndGetOpDesc(uint32_t deviceId,
                                  uint32_t streamId,
                                  uint32_t taskId,
                                  char *opName,
                                  size_t opNameLen,
                                  aclTensorDesc **inputDesc,
                                  size_t *numInputs,
                                  aclTensorDesc **outputDesc,
                                  size_t *numOutputs);

// External weights are found in `weight/` beside the file.
aclError aclmdlLoadFromFile(const char *modelPath, uint32_t *modelId);

// The image may be freed after the call.
aclError aclmdlLoadFromMem(const void *model, size_t modelSize, uint32_t *modelId);

// Lends the model its work and weight memory until it is unloaded. Either pointer may be NULL.
aclError aclmdlLoadFromFileWithMem(const char *modelPath,
                                   uint32_t *modelId,
                                   void *workPtr,
                                   size_t workSize,
                                   void *weightPtr,
                                   size_t weightSize);

aclError aclmdlLoadFromMemWithMem(const void *model,
                                  size_t modelSize,
                                  uint32_t *modelId,
                                  void *workPtr,
                                  size_t workSize,
                                  void *weightPtr,
                                  size_t weightSize);

// Runs that are queued or under way keep the model alive until they end.
aclError aclmdlUnload(uint32_t modelId);

// The blocks that a load with lent memory needs on this machine. A range model's work size is 0.
aclError aclmdlQuerySize(const char *fileName, size_t *workSize, size_t *weightSize);

aclError aclmdlQuerySizeFromMem(const void *model, size_t modelSize, size_t *workSize, size_t *weightSize);

// Inferred: the sizes of `aclmdlQuerySize`. The other parts belong to another chip family, and are 0.
aclError aclmdlQueryExeOMDesc(const char *fileName, struct aclmdlExeOMDesc *mdlPartitionSize);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACL_ACL_MDL_H_ */
