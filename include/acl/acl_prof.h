/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACL_ACL_PROF_H_
#define SOFTACL_ACL_ACL_PROF_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "acl_base.h"

#define ACL_PROF_ACL_API 1

#define ACL_PROF_TASK_TIME 2

#define ACL_PROF_AICORE_METRICS 4

#define ACL_PROF_AICPU 8

#define ACL_PROF_L2CACHE 16

#define ACL_PROF_HCCL_TRACE 32

#define ACL_PROF_TRAINING_TRACE 64

#define ACL_PROF_MSPROFTX 128

#define ACL_PROF_RUNTIME_API 256

#define ACL_PROF_TASK_TIME_L0 2048

#define ACL_PROF_TASK_MEMORY 4096

#define ACL_PROF_OP_ATTR 16384

#define ACL_PROF_AICORE_SHAPE 34359738368

#define ACL_PROF_MAX_OP_NAME_LEN 257

#define ACL_PROF_MAX_OP_TYPE_LEN 65

typedef enum aclprofStepTag {
  ACL_STEP_START = 0,
  ACL_STEP_END = 1,
} aclprofStepTag;

typedef enum aclprofConfigType {
  ACL_PROF_ARGS_MIN = 0,
  ACL_PROF_STORAGE_LIMIT = 1,
  ACL_PROF_SYS_HARDWARE_MEM_FREQ = 3,
  ACL_PROF_LLC_MODE = 4,
  ACL_PROF_SYS_IO_FREQ = 5,
  ACL_PROF_SYS_INTERCONNECTION_FREQ = 6,
  ACL_PROF_DVPP_FREQ = 7,
  ACL_PROF_HOST_SYS = 8,
  ACL_PROF_HOST_SYS_USAGE = 9,
  ACL_PROF_HOST_SYS_USAGE_FREQ = 10,
  ACL_PROF_LOW_POWER_FREQ = 11,
  ACL_PROF_SYS_MEM_SERVICEFLOW = 12,
  ACL_PROF_SYS_CPU_FREQ = 13,
  ACL_PROF_OPTYPE = 14,
  ACL_PROF_NTS_METRICS = 15,
  ACL_PROF_PATH = 16,
  ACL_PROF_ARGS_MAX = 17,
} aclprofConfigType;

typedef enum aclprofAicoreMetrics {
  ACL_AICORE_ARITHMETIC_UTILIZATION = 0,
  ACL_AICORE_PIPE_UTILIZATION = 1,
  ACL_AICORE_MEMORY_BANDWIDTH = 2,
  ACL_AICORE_L0B_AND_WIDTH = 3,
  ACL_AICORE_RESOURCE_CONFLICT_RATIO = 4,
  ACL_AICORE_MEMORY_UB = 5,
  ACL_AICORE_L2_CACHE = 6,
  ACL_AICORE_PIPE_EXECUTE_UTILIZATION = 7,
  ACL_AICORE_MEMORY_ACCESS = 8,
  ACL_AICORE_NONE = 255,
} aclprofAicoreMetrics;

typedef enum aclprofSubscribeOpFlag {
  ACL_SUBSCRIBE_OP = 0,
  ACL_SUBSCRIBE_SUBGRAPH = 1,
  ACL_SUBSCRIBE_OP_THREAD = 2,
  ACL_SUBSCRIBE_NONE = 255,
} aclprofSubscribeOpFlag;

typedef enum aclprofSubscribeOpAttri {
  ACL_SUBSCRIBE_ATTRI_THREADID = 0,
  ACL_SUBSCRIBE_ATTRI_NONE = 1,
} aclprofSubscribeOpAttri;

typedef struct aclprofAicoreEvents aclprofAicoreEvents;

typedef struct aclprofConfig aclprofConfig;

typedef struct aclprofStepInfo aclprofStepInfo;

typedef struct aclprofStopConfig aclprofStopConfig;

typedef struct aclprofSubscribeConfig aclprofSubscribeConfig;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

void *aclprofCreateStamp(void);

void aclprofDestroyStamp(void *stamp);

// The message has at most 127 bytes.
aclError aclprofSetStampTraceMessage(void *stamp, const char *msg, uint32_t msgLen);

// Records an instant.
aclError aclprofMark(void *stamp);

// Records an instant now, and another when the stream gets here. The message has at most 127 bytes.
aclError aclprofMarkEx(const char *msg, size_t msgLen, aclrtStream stream);

// Opens a span, which the same thread closes with `aclprofPop`. Spans nest.
aclError aclprofPush(void *stamp);

aclError aclprofPop(void);

// Opens a span, which any thread may close with `aclprofRangeStop`.
aclError aclprofRangeStart(void *stamp, uint32_t *rangeId);

aclError aclprofRangeStop(uint32_t rangeId);

// Inferred: a step info only numbers the steps that are marked with it.
struct aclprofStepInfo *aclprofCreateStepInfo(void);

// Inferred: it undoes `aclprofCreateStepInfo`.
void aclprofDestroyStepInfo(struct aclprofStepInfo *stepinfo);

// Inferred: it queues an instant such as "step 1 start" on the stream, and succeeds also while nothing is profiled.
aclError aclprofGetStepTimestamp(struct aclprofStepInfo *stepInfo, enum aclprofStepTag tag, aclrtStream stream);

// The results go to a new `PROF_*` folder under the path, which is created if need be.
aclError aclprofInit(const char *profilerResultPath, size_t length);

// Returns `ACL_ERROR_PROFILING_FAILURE` if results could not be written; profiling ends all the same.
aclError aclprofFinalize(void);

// No effect: the settings are checked, but they control hardware samplers that only a card has.
aclError aclprofSetConfig(enum aclprofConfigType configType, const char *config, size_t configLength);

// `dataTypeConfig` is a mask of the `ACL_PROF_` bits, and `aicoreEvents` must be NULL. Returns NULL on failure.
struct aclprofConfig *aclprofCreateConfig(uint32_t *deviceIdList,
                                          uint32_t deviceNums,
                                          enum aclprofAicoreMetrics aicoreMetrics,
                                          const struct aclprofAicoreEvents *aicoreEvents,
                                          uint64_t dataTypeConfig);

aclError aclprofDestroyConfig(const struct aclprofConfig *profilerConfig);

// Configurations with different devices may be started at the same time.
aclError aclprofStart(const struct aclprofConfig *profilerConfig);

// Takes a configuration equal to that of the start. Tasks that are still queued are not recorded.
aclError aclprofStop(const struct aclprofConfig *profilerConfig);

// `fd` points to the `int` descriptor to write to. With a `timeInfoSwitch` of 0 nothing is written.
//
// Inferred: the descriptor is read at this call.
struct aclprofSubscribeConfig *aclprofCreateSubscribeConfig(int8_t timeInfoSwitch,
                                                            enum aclprofAicoreMetrics aicoreMetrics,
                                                            void *fd);

aclError aclprofDestroySubscribeConfig(const struct aclprofSubscribeConfig *profSubscribeConfig);

// After each run of the model, a record for each operator is written to the descriptor.
aclError aclprofModelSubscribe(uint32_t modelId, const struct aclprofSubscribeConfig *profSubscribeConfig);

// Inferred: the last model that writes to a descriptor closes it, so that a reader sees the end.
aclError aclprofModelUnSubscribe(uint32_t modelId);

// Inferred: it is the size of one record.
aclError aclprofGetOpDescSize(size_t *opDescSize);

// Inferred: a length that is no whole number of records is refused.
aclError aclprofGetOpNum(const void *opInfo, size_t opInfoLen, uint32_t *opNumber);

// Inferred: the length counts the final zero.
aclError aclprofGetOpNameLen(const void *opInfo, size_t opInfoLen, uint32_t index, size_t *opNameLen);

// Inferred: a buffer that is too short is refused.
aclError aclprofGetOpName(const void *opInfo, size_t opInfoLen, uint32_t index, char *opName, size_t opNameLen);

// Inferred: the length counts the final zero.
aclError aclprofGetOpTypeLen(const void *opInfo, size_t opInfoLen, uint32_t index, size_t *opTypeLen);

// Inferred: a buffer that is too short is refused.
aclError aclprofGetOpType(const void *opInfo, size_t opInfoLen, uint32_t index, char *opType, size_t opTypeLen);

// Inferred: it is in nanoseconds of the monotonic clock, and 0 on failure.
uint64_t aclprofGetOpStart(const void *opInfo, size_t opInfoLen, uint32_t index);

// Inferred: it is in nanoseconds of the monotonic clock, and 0 on failure.
uint64_t aclprofGetOpEnd(const void *opInfo, size_t opInfoLen, uint32_t index);

// Inferred: it is in nanoseconds, and 0 on failure.
uint64_t aclprofGetOpDuration(const void *opInfo, size_t opInfoLen, uint32_t index);

// Inferred: it is 0, which is no model's id, on failure.
size_t aclprofGetModelId(const void *opInfo, size_t opInfoLen, uint32_t index);

// Inferred: every record is an `ACL_SUBSCRIBE_OP`, and a failure gives `ACL_SUBSCRIBE_NONE`.
enum aclprofSubscribeOpFlag aclprofGetOpFlag(const void *opInfo, size_t opInfoLen, uint32_t index);

// Inferred: the thread id is that of the thread that ran the model, as decimal text within `opInfo`. NULL on failure.
const char *aclprofGetOpAttriValue(const void *opInfo,
                                   size_t opInfoLen,
                                   uint32_t index,
                                   enum aclprofSubscribeOpAttri attri);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACL_ACL_PROF_H_ */
