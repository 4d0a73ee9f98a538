/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACL_ACL_MDL_H_
#define SOFTACL_ACL_ACL_MDL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "acl_base.h"
#include "acl_rt.h"

#define ACL_ATTR_NAME_DATA_DUMP_ORIGIN_OP_NAMES "_datadump_original_op_names"
#define ACL_DYNAMIC_TENSOR_NAME "ascend_mbatch_shape_data"

// The stream starts with the model.
#define ACL_MODEL_STREAM_FLAG_HEAD 0

// The stream runs once another has activated it.
#define ACL_MODEL_STREAM_FLAG_DEFAULT 2147483647

#define ACL_MDL_LOAD_FROM_FILE 1

#define ACL_MDL_LOAD_FROM_FILE_WITH_MEM 2

#define ACL_MDL_LOAD_FROM_MEM 3

#define ACL_MDL_LOAD_FROM_MEM_WITH_MEM 4

#define ACL_MDL_LOAD_FROM_FILE_WITH_Q 5

#define ACL_MDL_LOAD_FROM_MEM_WITH_Q 6

#define ACL_WORKSPACE_MEM_OPTIMIZE_DEFAULT 0

#define ACL_WORKSPACE_MEM_OPTIMIZE_INPUTOUTPUT 1

#define ACL_DIM_ENDPOINTS 2

#define ACL_MAX_DIM_CNT 128

#define ACL_MAX_TENSOR_NAME_LEN 128

#define ACL_MAX_BATCH_NUM 128

#define ACL_MAX_HW_NUM 128

typedef enum aclmdlConfigAttr {
  ACL_MDL_PRIORITY_INT32 = 0,
  ACL_MDL_LOAD_TYPE_SIZET = 1,
  ACL_MDL_PATH_PTR = 2,
  ACL_MDL_MEM_ADDR_PTR = 3,
  ACL_MDL_MEM_SIZET = 4,
  ACL_MDL_WEIGHT_ADDR_PTR = 5,
  ACL_MDL_WEIGHT_SIZET = 6,
  ACL_MDL_WORKSPACE_ADDR_PTR = 7,
  ACL_MDL_WORKSPACE_SIZET = 8,
  ACL_MDL_INPUTQ_NUM_SIZET = 9,
  ACL_MDL_INPUTQ_ADDR_PTR = 10,
  ACL_MDL_OUTPUTQ_NUM_SIZET = 11,
  ACL_MDL_OUTPUTQ_ADDR_PTR = 12,
  ACL_MDL_WORKSPACE_MEM_OPTIMIZE = 13,
  ACL_MDL_WEIGHT_PATH_PTR = 14,
  ACL_MDL_MODEL_DESC_PTR = 15,
  ACL_MDL_MODEL_DESC_SIZET = 16,
  ACL_MDL_KERNEL_PTR = 17,
  ACL_MDL_KERNEL_SIZET = 18,
  ACL_MDL_KERNEL_ARGS_PTR = 19,
  ACL_MDL_KERNEL_ARGS_SIZET = 20,
  ACL_MDL_STATIC_TASK_PTR = 21,
  ACL_MDL_STATIC_TASK_SIZET = 22,
  ACL_MDL_DYNAMIC_TASK_PTR = 23,
  ACL_MDL_DYNAMIC_TASK_SIZET = 24,
  ACL_MDL_MEM_MALLOC_POLICY_SIZET = 25,
  ACL_MDL_FIFO_PTR = 26,
  ACL_MDL_FIFO_SIZET = 27,
  ACL_MDL_WITHOUT_GRAPH_INT32 = 28,
  ACL_NPU_PERF_MODE = 29,
  ACL_MDL_RESERVED = 65535,
} aclmdlConfigAttr;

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

typedef struct aclmdlBundleQueryInfo aclmdlBundleQueryInfo;

typedef struct aclmdlConfigHandle aclmdlConfigHandle;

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

typedef struct aclmdlBatch {
  size_t batchCount;
  uint64_t batch[ACL_MAX_BATCH_NUM];
} aclmdlBatch;

typedef struct aclmdlHW {
  size_t hwCount;
  uint64_t hw[ACL_MAX_HW_NUM][2];
} aclmdlHW;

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

// Loads every member, or none.
aclError aclmdlBundleLoadFromFile(const char *modelPath, uint32_t *bundleId);

aclError aclmdlBundleLoadFromMem(const void *model, size_t modelSize, uint32_t *bundleId);

// Loads no member. The block for the variables may be NULL.
//
// Inferred: the order of the parameters.
aclError aclmdlBundleInitFromFile(const char *modelPath, void *varWeightPtr, size_t varWeightSize, uint32_t *bundleId);

// Inferred: the order of the parameters.
aclError aclmdlBundleInitFromMem(const void *model,
                                 size_t modelSize,
                                 void *varWeightPtr,
                                 size_t varWeightSize,
                                 uint32_t *bundleId);

aclError aclmdlBundleGetModelNum(uint32_t bundleId, size_t *modelNum);

aclError aclmdlBundleGetModelId(uint32_t bundleId, size_t index, uint32_t *modelId);

// Loads one member under a fresh id.
//
// Inferred: the order of the parameters.
aclError aclmdlBundleLoadModel(uint32_t bundleId, size_t index, uint32_t *modelId);

// Inferred: the order of the parameters.
aclError aclmdlBundleLoadModelWithMem(uint32_t bundleId,
                                      size_t index,
                                      void *workPtr,
                                      size_t workSize,
                                      void *weightPtr,
                                      size_t weightSize,
                                      uint32_t *modelId);

// Needs no load type.
//
// Inferred: the order of the parameters.
aclError aclmdlBundleLoadModelWithConfig(uint32_t bundleId,
                                         size_t index,
                                         struct aclmdlConfigHandle *handle,
                                         uint32_t *modelId);

// Keeps the variables.
//
// Inferred: the order of the parameters.
aclError aclmdlBundleUnloadModel(uint32_t bundleId, uint32_t modelId);

// Unloads the members that remain, then the variables.
aclError aclmdlBundleUnload(uint32_t bundleId);

// Inferred: the name of the handle's type.
struct aclmdlBundleQueryInfo *aclmdlBundleCreateQueryInfo(void);

// Inferred: the counterpart of `aclmdlBundleCreateQueryInfo`.
aclError aclmdlBundleDestroyQueryInfo(struct aclmdlBundleQueryInfo *queryInfo);

// Inferred: the order of the parameters.
aclError aclmdlBundleQueryInfoFromFile(const char *modelPath, struct aclmdlBundleQueryInfo *queryInfo);

// Inferred: the order of the parameters.
aclError aclmdlBundleQueryInfoFromMem(const void *model, size_t modelSize, struct aclmdlBundleQueryInfo *queryInfo);

// Inferred: the order of the parameters.
aclError aclmdlBundleGetQueryModelNum(const struct aclmdlBundleQueryInfo *queryInfo, size_t *modelNum);

// Inferred: the order of the parameters.
aclError aclmdlBundleGetVarWeightSize(const struct aclmdlBundleQueryInfo *queryInfo, size_t *size);

// Both are 0 for a range model.
//
// Inferred: the order of the parameters.
aclError aclmdlBundleGetSize(const struct aclmdlBundleQueryInfo *queryInfo,
                             size_t index,
                             size_t *workSize,
                             size_t *weightSize);

struct aclmdlConfigHandle *aclmdlCreateConfigHandle(void);

aclError aclmdlDestroyConfigHandle(struct aclmdlConfigHandle *handle);

// `attrValue` points to the value, also when that is itself a pointer. Paths are copied; arrays are read at load.
aclError aclmdlSetConfigOpt(struct aclmdlConfigHandle *handle,
                            enum aclmdlConfigAttr attr,
                            const void *attrValue,
                            size_t valueSize);

// Has the model read this device memory in place of an external weight file, named without a folder.
//
// Inferred: the order of the parameters.
aclError aclmdlSetExternalWeightAddress(struct aclmdlConfigHandle *handle,
                                        const char *weightFileName,
                                        void *devPtr,
                                        size_t size);

// The handle may be destroyed afterwards.
aclError aclmdlLoadWithConfig(const struct aclmdlConfigHandle *handle, uint32_t *modelId);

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

// `index` is that of the input `ACL_DYNAMIC_TENSOR_NAME`. The gear lasts on the dataset until it is set again.
aclError aclmdlSetDynamicBatchSize(uint32_t modelId, struct aclmdlDataset *dataset, size_t index, uint64_t batchSize);

aclError aclmdlSetDynamicHWSize(uint32_t modelId,
                                struct aclmdlDataset *dataset,
                                size_t index,
                                uint64_t height,
                                uint64_t width);

// Takes all dims, fixed ones too, of every input named in `--input_shape`, end to end in that flag's order.
aclError aclmdlSetInputDynamicDims(uint32_t modelId,
                                   struct aclmdlDataset *dataset,
                                   size_t index,
                                   const struct aclmdlIODims *dims);

// The count is 0 unless the model has batch gears.
aclError aclmdlGetDynamicBatch(const struct aclmdlDesc *modelDesc, struct aclmdlBatch *batch);

// The count is 0 unless the model has image size gears. `index` is ignored.
aclError aclmdlGetDynamicHW(const struct aclmdlDesc *modelDesc, size_t index, struct aclmdlHW *hw);

// Counts only gears from `--dynamic_dims`. `index` must be -1.
aclError aclmdlGetInputDynamicGearCount(const struct aclmdlDesc *modelDesc, size_t index, size_t *gearCount);

// Fills one struct for each gear with what `aclmdlSetInputDynamicDims` expects. `index` must be -1.
aclError aclmdlGetInputDynamicDims(const struct aclmdlDesc *modelDesc,
                                   size_t index,
                                   struct aclmdlIODims *dims,
                                   size_t gearCount);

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

// Binds each input and output to a queue; an output queue of 0xFFFFFFFF discards. The model then runs by itself.
aclError aclmdlLoadFromFileWithQ(const char *modelPath,
                                 uint32_t *modelId,
                                 const uint32_t *inputQ,
                                 size_t inputQNum,
                                 const uint32_t *outputQ,
                                 size_t outputQNum);

aclError aclmdlLoadFromMemWithQ(const void *model,
                                size_t modelSize,
                                uint32_t *modelId,
                                const uint32_t *inputQ,
                                size_t inputQNum,
                                const uint32_t *outputQ,
                                size_t outputQNum);

// Moves the current device's models into the current context, under their old ids. It fails on the first whose lent
// memory or queues are gone.
aclError aclRecoverAllHcclTasks(int32_t deviceId);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACL_ACL_MDL_H_ */
