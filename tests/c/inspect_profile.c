/* The order of the aclprof calls, and model subscription. */
#include "models.h"
#include "scratch.h"

#include <acl/acl_prof.h>

static aclprofConfig *for_device(uint32_t device, uint64_t mask) {
    return aclprofCreateConfig(&device, 1, ACL_AICORE_NONE, NULL, mask);
}

static void lifecycle(void) {
    OK(aclInit(NULL));
    aclprofConfig *first = for_device(0, ACL_PROF_TASK_TIME), *second = for_device(1, ACL_PROF_TASK_TIME);
    CHECK(for_device(7, ACL_PROF_TASK_TIME) == NULL);
    CHECK(aclprofCreateConfig(NULL, 1, ACL_AICORE_NONE, NULL, 1) == NULL);
    CHECK(aclprofCreateConfig((uint32_t[]){0, 0}, 2, ACL_AICORE_NONE, NULL, 1) == NULL);
    CHECK(aclprofCreateConfig((uint32_t[]){0}, 1, (aclprofAicoreMetrics)77, NULL, 1) == NULL);
    EXPECT(aclprofInit(NULL, 0), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclprofInit("", 0), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclprofInit("out", 4), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclprofInit(config(""), strlen("config.json")), ACL_ERROR_INVALID_FILE);
    for (size_t cycle = 1; cycle <= 2; cycle++) {
        EXPECT(aclprofStart(first), ACL_ERROR_PROF_NOT_RUN);
        EXPECT(aclprofStop(first), ACL_ERROR_PROF_NOT_RUN);
        EXPECT(aclprofFinalize(), ACL_ERROR_PROF_NOT_RUN);
        OK(aclprofInit("out", 3));
        EXPECT(aclprofInit("out", 3), ACL_ERROR_REPEAT_INITIALIZE);
        OK(aclprofSetConfig(ACL_PROF_STORAGE_LIMIT, "200MB", 5));
        EXPECT(aclprofSetConfig(ACL_PROF_ARGS_MAX, "1", 1), ACL_ERROR_INVALID_PARAM);
        EXPECT(aclprofStart(for_device(0, 1ull << 50)), ACL_ERROR_PROF_MODULES_UNSUPPORTED);
        OK(aclprofStart(first));
        EXPECT(aclprofStart(first), ACL_ERROR_PROF_ALREADY_RUN);
        EXPECT(aclprofStop(second), ACL_ERROR_PROF_NOT_RUN);
        OK(aclprofStart(second));
        EXPECT(aclprofStop(for_device(0, ACL_PROF_ACL_API)), ACL_ERROR_INVALID_PROFILING_CONFIG);
        OK(aclprofStop(for_device(0, ACL_PROF_TASK_TIME)));
        OK(aclprofFinalize());
        EXPECT(files("out/PROF_*/op_statistic.csv"), cycle);
    }
    OK(aclprofDestroyConfig(first));
    EXPECT(aclprofDestroyConfig(first), ACL_ERROR_INVALID_PARAM);
}

static void *pop_elsewhere(void *unused) {
    EXPECT(aclprofPop(), ACL_ERROR_INVALID_PARAM);
    return unused;
}

static void marks(void) {
    char text[129] = {0};
    uint32_t range = 0;
    void *stamp = aclprofCreateStamp();
    OK(aclprofInit("marks", 5));
    OK(aclprofStart(for_device(0, ACL_PROF_TASK_TIME)));
    EXPECT(aclprofMark(stamp), ACL_ERROR_PROF_NOT_RUN);
    OK(aclprofStart(for_device(1, ACL_PROF_MSPROFTX)));
    EXPECT(aclprofSetStampTraceMessage(stamp, memset(text, 'a', 128), 128), ACL_ERROR_INVALID_PARAM);
    OK(aclprofSetStampTraceMessage(stamp, text, 127));
    OK(aclprofPush(stamp));
    OK(pthread_join(start_thread(pop_elsewhere, NULL), NULL));
    OK(aclprofPop());
    EXPECT(aclprofPop(), ACL_ERROR_INVALID_PARAM);
    OK(aclprofRangeStart(stamp, &range));
    OK(aclprofRangeStop(range));
    EXPECT(aclprofRangeStop(range), ACL_ERROR_INVALID_PARAM);
    aclprofDestroyStamp(stamp);
    EXPECT(aclprofMark(stamp), ACL_ERROR_INVALID_PARAM);
}

static void init_locks_the_calls_out(void) {
    EXPECT(aclInit(config("{\"profiler\": {\"switch\": \"on\", \"output\": \"config.json\"}}")), ACL_ERROR_INVALID_PARAM);
    OK(aclInit(config("{\"profiler\": {\"switch\": \"on\", \"output\": \"whole\"}}")));
    EXPECT(aclprofInit("out", 3), ACL_ERROR_PROF_ALREADY_RUN);
    EXPECT(aclprofStart(for_device(0, 1)), ACL_ERROR_PROF_ALREADY_RUN);
    EXPECT(aclprofStop(for_device(0, 1)), ACL_ERROR_PROF_ALREADY_RUN);
    EXPECT(aclprofFinalize(), ACL_ERROR_PROF_ALREADY_RUN);
    OK(aclFinalize());
    EXPECT(files("whole/PROF_*/op_statistic.csv"), 1);
}

static void check_record(const char *records, size_t length, uint32_t index, uint32_t model) {
    char name[ACL_PROF_MAX_OP_NAME_LEN], type[ACL_PROF_MAX_OP_TYPE_LEN];
    size_t name_length = 0;
    OK(aclprofGetOpNameLen(records, length, index, &name_length));
    EXPECT(aclprofGetOpName(records, length, index, name, name_length - 1), ACL_ERROR_INVALID_PARAM);
    OK(aclprofGetOpName(records, length, index, name, name_length));
    OK(aclprofGetOpType(records, length, index, type, sizeof type));
    CHECK(strcmp(name, "pick") == 0 && strcmp(type, "Gather") == 0);
    uint64_t start = aclprofGetOpStart(records, length, index);
    CHECK(start > 0);
    EXPECT(aclprofGetOpDuration(records, length, index), aclprofGetOpEnd(records, length, index) - start);
    EXPECT(aclprofGetModelId(records, length, index), model);
    EXPECT(aclprofGetOpFlag(records, length, index), ACL_SUBSCRIBE_OP);
    EXPECT(atoi(aclprofGetOpAttriValue(records, length, index, ACL_SUBSCRIBE_ATTRI_THREADID)), getpid());
}

static void subscription(void) {
    /* More than a pipe holds, while nobody reads. */
    enum { RUNS = 500 };
    int ends[2];
    start_in(".");
    uint32_t model = load(MODELS_DIR "/lookup.om"), other = load(MODELS_DIR "/affine.om");
    OK(pipe(ends));
    aclprofSubscribeConfig *settings = aclprofCreateSubscribeConfig(1, ACL_AICORE_NONE, &ends[1]);
    EXPECT(aclprofModelSubscribe(99, settings), ACL_ERROR_INVALID_MODEL_ID);
    EXPECT(aclprofModelSubscribe(model, aclprofCreateSubscribeConfig(1, ACL_AICORE_NONE, &ends[0])), ACL_ERROR_INVALID_PARAM);
    OK(aclprofModelSubscribe(model, settings));
    EXPECT(aclprofModelSubscribe(model, settings), ACL_ERROR_PROF_REPEAT_SUBSCRIBE);
    EXPECT(aclprofInit("out", 3), ACL_ERROR_PROF_API_CONFLICT);
    OK(aclprofModelSubscribe(other, settings));
    OK(aclprofModelUnSubscribe(other));
    CHECK(runs_affine(other));
    aclmdlDataset *input = add_buffer(floats(4, 0), device_bytes(4), 4), *output = floats(1, 0);
    for (int run = 0; run < RUNS; run++) OK(aclmdlExecute(model, input, output));
    OK(aclprofModelUnSubscribe(model));
    EXPECT(aclprofModelUnSubscribe(model), ACL_ERROR_INVALID_MODEL_ID);

    size_t size = 0, total = 0;
    OK(aclprofGetOpDescSize(&size));
    char records[10 * size];
    for (ssize_t length; (length = read(ends[0], records, sizeof records)) > 0;) {
        uint32_t count = 0;
        OK(aclprofGetOpNum(records, (size_t)length, &count));
        for (uint32_t index = 0; index < count; index++) check_record(records, (size_t)length, index, model);
        EXPECT(aclprofGetOpFlag(records, (size_t)length, count), ACL_SUBSCRIBE_NONE);
        total += count;
    }
    EXPECT(total, RUNS);

    /* Runs that were dropped, because nothing read them, are reported. */
    OK(pipe(ends));
    OK(aclprofModelSubscribe(model, aclprofCreateSubscribeConfig(1, ACL_AICORE_NONE, &ends[1])));
    for (int run = 0; run < 16 * RUNS; run++) OK(aclmdlExecute(model, input, output));
    EXPECT(aclprofModelUnSubscribe(model), ACL_ERROR_PROFILING_FAILURE);
    CHECK(message_has("dropped"));
    OK(close(ends[0]));

    /* A reader that has gone does not end the program. */
    OK(pipe(ends));
    settings = aclprofCreateSubscribeConfig(1, ACL_AICORE_NONE, &ends[1]);
    OK(aclprofModelSubscribe(model, settings));
    OK(close(ends[0]));
    OK(aclmdlExecute(model, input, output));
    OK(aclprofModelUnSubscribe(model));
    OK(aclprofInit("out", 3));
    EXPECT(aclprofModelSubscribe(model, settings), ACL_ERROR_PROF_API_CONFLICT);
    OK(aclprofDestroySubscribeConfig(settings));
}

int main(void) {
    enter_scratch_folder();
    in_fresh_process(lifecycle);
    in_fresh_process(marks);
    in_fresh_process(init_locks_the_calls_out);
    in_fresh_process(subscription);
    remove_scratch_folder();
}
