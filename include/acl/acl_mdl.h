/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACL_ACL_MDL_H_
#define SOFTACL_ACL_ACL_MDL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "acl_base.h"
#include "acl_rt.h"

#define ACL_DYNAMIC_AIPP_NAME "ascend_dynamic_aipp_data"
#define ACL_ATTR_NAME_DATA_DUMP_ORIGIN_OP_NAMES "_datadump_original_op_names"
#define ACL_DYNAMIC_TENSOR_NAME "ascend_mbatch_shape_data"

// The stream starts with the model.
#define ACL_MODEL_STREAM_FLAG_HEAD 0

// The stream runs once another has activated it.
#define ACL_MODEL_STREAM_FLAG_DEFAULT 2147483647

#define ACL_MAX_SHAPE_COUNT 128

#define ACL_INVALID_NODE_INDEX 4294967295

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

// AIPP takes the first four.
typedef enum aclAippInputFormat {
  ACL_YUV420SP_U8 = 1,
  ACL_XRGB8888_U8 = 2,
  ACL_RGB888_U8 = 3,
  ACL_YUV400_U8 = 4,
  ACL_NC1HWC0DI_FP16 = 5,
  ACL_NC1HWC0DI_S8 = 6,
  ACL_ARGB8888_U8 = 7,
  ACL_YUYV_U8 = 8,
  ACL_YUV422SP_U8 = 9,
  ACL_AYUV444_U8 = 10,
  ACL_RAW10 = 11,
  ACL_RAW12 = 12,
  ACL_RAW16 = 13,
  ACL_RAW24 = 14,
  ACL_AIPP_RESERVED = 65535,
} aclAippInputFormat;

typedef enum aclmdlInputAippType {
  ACL_DATA_WITHOUT_AIPP = 0,
  ACL_DATA_WITH_STATIC_AIPP = 1,
  ACL_DATA_WITH_DYNAMIC_AIPP = 2,
  ACL_DYNAMIC_AIPP_NODE = 3,
} aclmdlInputAippType;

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

typedef struct aclAippExtendInfo aclAippExtendInfo;

typedef struct aclmdlAIPP aclmdlAIPP;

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

// An input before and after AIPP, under one gear.
typedef struct aclAippDims {
  struct aclmdlIODims srcDims;
  size_t srcSize;
  struct aclmdlIODims aippOutdims;
  size_t aippOutSize;
} aclAippDims;

typedef struct aclAippInfo {
  enum aclAippInputFormat inputFormat;
  int32_t srcImageSizeW;
  int32_t srcImageSizeH;
  int8_t cropSwitch;
  int32_t loadStartPosW;
  int32_t loadStartPosH;
  int32_t cropSizeW;
  int32_t cropSizeH;
  int8_t resizeSwitch;
  int32_t resizeOutputW;
  int32_t resizeOutputH;
  int8_t paddingSwitch;
  int32_t leftPaddingSize;
  int32_t rightPaddingSize;
  int32_t topPaddingSize;
  int32_t bottomPaddingSize;
  int8_t cscSwitch;
  int8_t rbuvSwapSwitch;
  int8_t axSwapSwitch;
  int8_t singleLineMode;
  int32_t matrixR0C0;
  int32_t matrixR0C1;
  int32_t matrixR0C2;
  int32_t matrixR1C0;
  int32_t matrixR1C1;
  int32_t matrixR1C2;
  int32_t matrixR2C0;
  int32_t matrixR2C1;
  int32_t matrixR2C2;
  int32_t outputBias0;
  int32_t outputBias1;
  int32_t outputBias2;
  int32_t inputBias0;
  int32_t inputBias1;
  int32_t inputBias2;
  int32_t meanChn0;
  int32_t meanChn1;
  int32_t meanChn2;
  int32_t meanChn3;
  float minChn0;
  float minChn1;
  float minChn2;
  float minChn3;
  float varReciChn0;
  float varReciChn1;
  float varReciChn2;
  float varReciChn3;
  aclFormat srcFormat;
  aclDataType srcDatatype;
  size_t srcDimNum;
  size_t shapeCount;
  struct aclAippDims outDims[ACL_MAX_SHAPE_COUNT];
  struct aclAippExtendInfo *aippExtend;
} aclAippInfo;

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

// Switches start off, means and minimums at 0, and `varReci` at 1.
struct aclmdlAIPP *aclmdlCreateAIPP(uint64_t batchSize);

aclError aclmdlDestroyAIPP(const struct aclmdlAIPP *aippParmsSet);

// The size of the input `ACL_DYNAMIC_AIPP_NAME` for a batch.
aclError aclmdlGetAippDataSize(uint64_t batchSize, size_t *size);

aclError aclmdlSetAIPPInputFormat(struct aclmdlAIPP *aippParmsSet, enum aclAippInputFormat inputFormat);

aclError aclmdlSetAIPPSrcImageSize(struct aclmdlAIPP *aippParmsSet, int32_t srcImageSizeW, int32_t srcImageSizeH);

// The matrix is scaled by 256. The input bias applies to a YUV source, and the output bias to an RGB one.
aclError aclmdlSetAIPPCscParams(struct aclmdlAIPP *aippParmsSet,
                                int8_t cscSwitch,
                                int16_t cscMatrixR0C0,
                                int16_t cscMatrixR0C1,
                                int16_t cscMatrixR0C2,
                                int16_t cscMatrixR1C0,
                                int16_t cscMatrixR1C1,
                                int16_t cscMatrixR1C2,
                                int16_t cscMatrixR2C0,
                                int16_t cscMatrixR2C1,
                                int16_t cscMatrixR2C2,
                                uint8_t cscOutputBiasR0,
                                uint8_t cscOutputBiasR1,
                                uint8_t cscOutputBiasR2,
                                uint8_t cscInputBiasR0,
                                uint8_t cscInputBiasR1,
                                uint8_t cscInputBiasR2);

// Swaps R with B, or U with V.
aclError aclmdlSetAIPPRbuvSwapSwitch(struct aclmdlAIPP *aippParmsSet, int8_t rbuvSwapSwitch);

// 1 when the unused byte of a four-byte pixel comes first.
aclError aclmdlSetAIPPAxSwapSwitch(struct aclmdlAIPP *aippParmsSet, int8_t axSwapSwitch);

// AIPP does not scale: parameters with this switch on are refused when they are given to a model.
aclError aclmdlSetAIPPScfParams(struct aclmdlAIPP *aippParmsSet,
                                int8_t scfSwitch,
                                int32_t scfInputSizeW,
                                int32_t scfInputSizeH,
                                int32_t scfOutputSizeW,
                                int32_t scfOutputSizeH,
                                uint64_t batchIndex);

aclError aclmdlSetAIPPCropParams(struct aclmdlAIPP *aippParmsSet,
                                 int8_t cropSwitch,
                                 int32_t cropStartPosW,
                                 int32_t cropStartPosH,
                                 int32_t cropSizeW,
                                 int32_t cropSizeH,
                                 uint64_t batchIndex);

// The border holds 0.
aclError aclmdlSetAIPPPaddingParams(struct aclmdlAIPP *aippParmsSet,
                                    int8_t paddingSwitch,
                                    int32_t paddingSizeTop,
                                    int32_t paddingSizeBottom,
                                    int32_t paddingSizeLeft,
                                    int32_t paddingSizeRight,
                                    uint64_t batchIndex);

aclError aclmdlSetAIPPDtcPixelMean(struct aclmdlAIPP *aippParmsSet,
                                   int16_t dtcPixelMeanChn0,
                                   int16_t dtcPixelMeanChn1,
                                   int16_t dtcPixelMeanChn2,
                                   int16_t dtcPixelMeanChn3,
                                   uint64_t batchIndex);

aclError aclmdlSetAIPPDtcPixelMin(struct aclmdlAIPP *aippParmsSet,
                                  float dtcPixelMinChn0,
                                  float dtcPixelMinChn1,
                                  float dtcPixelMinChn2,
                                  float dtcPixelMinChn3,
                                  uint64_t batchIndex);

aclError aclmdlSetAIPPPixelVarReci(struct aclmdlAIPP *aippParmsSet,
                                   float dtcPixelVarReciChn0,
                                   float dtcPixelVarReciChn1,
                                   float dtcPixelVarReciChn2,
                                   float dtcPixelVarReciChn3,
                                   uint64_t batchIndex);

// `index` is that of the input `ACL_DYNAMIC_AIPP_NAME`. The parameters are copied into its buffer at once.
aclError aclmdlSetInputAIPP(uint32_t modelId,
                            struct aclmdlDataset *dataset,
                            size_t index,
                            const struct aclmdlAIPP *aippParmsSet);

// As `aclmdlSetInputAIPP`, but `index` is that of the image.
aclError aclmdlSetAIPPByInputIndex(uint32_t modelId,
                                   struct aclmdlDataset *dataset,
                                   size_t index,
                                   const struct aclmdlAIPP *aippParmsSet);

// For an input with dynamic AIPP, also gives the index of the input that holds its parameters; for any other,
// `ACL_INVALID_NODE_INDEX`.
aclError aclmdlGetAippType(uint32_t modelId,
                           size_t index,
                           enum aclmdlInputAippType *aippType,
                           size_t *dynamicAttachedDataIndex);

// The settings are zero for dynamic AIPP, and wherever their switch is off. An input without AIPP gives
// `ACL_ERROR_GE_AIPP_NOT_EXIST`.
aclError aclmdlGetFirstAippInfo(uint32_t modelId, size_t index, struct aclAippInfo *aippInfo);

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

// Counts the extra inputs for gears and dynamic AIPP too.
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

// Under static AIPP, the dims of the bytes as they lie in memory. Otherwise as `aclmdlGetInputDims`.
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
