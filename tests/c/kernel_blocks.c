/* How blocks run and fail, and how captured launches are updated. */
#include "kernels.h"

static aclrtBinHandle binary;
static uint64_t *words;

static struct {
    int general, own;
    aclrtFuncHandle function;
    uint64_t argument;
} seen;

static void note_own(aclrtExceptionInfo *info, void *calls) {
    void *arguments;
    uint32_t size;
    OK(aclrtGetFuncHandleFromExceptionInfo(info, &seen.function));
    OK(aclrtGetArgsFromExceptionInfo(info, &arguments, &size));
    EXPECT(size, 24);
    seen.argument = read_word(arguments);
    count_call(calls);
}

static void note_general(aclrtExceptionInfo *info) { seen.general += info != NULL; }

static void failures(void) {
    aclrtFuncHandle fail = function_of(binary, "fail"), scale = function_of(binary, "scale");
    OK(aclrtSetExceptionInfoCallback(note_general));
    OK(aclrtBinarySetExceptionCallback(binary, note_own, &seen.own));
    OK(launch(fail, 4, NULL, (void *)42, 0, NULL, NULL));
    EXPECT(aclrtSynchronizeStream(NULL), ACL_ERROR_RT_AICORE_EXCEPTION);
    CHECK(message_has("block 2 of 4: no such tiling (code 42)"));
    CHECK(seen.general == 1 && seen.own == 1 && seen.function == fail && seen.argument == 42);
    OK(launch(function_of(load_kernels(), "fail"), 4, NULL, (void *)ACL_ERROR_RT_AICORE_OVER_FLOW, 0, NULL, NULL));
    EXPECT(aclrtSynchronizeStream(NULL), ACL_ERROR_RT_AICORE_OVER_FLOW);
    CHECK(seen.general == 2 && seen.own == 1);

    uint64_t on_host = 0;
    OK(launch(scale, 1, NULL, &on_host, 1, words, NULL));
    EXPECT(aclrtSynchronizeStream(NULL), ACL_ERROR_RT_VECTOR_CORE_EXCEPTION);
    CHECK(message_has("ordinary host address"));
    OK(launch(function_of(binary, "echo"), 1, NULL, device_bytes(32) + 48, 0, NULL, NULL));
    EXPECT(aclrtSynchronizeStream(NULL), ACL_ERROR_RT_AICORE_EXCEPTION);
    CHECK(message_has("overrun"));
    /* Also in a block of which it has been given another part. */
    unsigned char *block = device_bytes(32);
    OK(launch(scale, 1, NULL, block + 60, 1, block, NULL));
    EXPECT(aclrtSynchronizeStream(NULL), ACL_ERROR_RT_VECTOR_CORE_EXCEPTION);
    CHECK(message_has("a write: 8 bytes at"));
}

static void timeouts_and_aborts(void) {
    aclrtFuncHandle spin = function_of(binary, "spin");
    aclrtLaunchKernelAttr attributes[] = {{ACL_RT_LAUNCH_KERNEL_ATTR_TIMEOUT_US, {.timeoutUs = {2000, 0}}},
                                          {ACL_RT_LAUNCH_KERNEL_ATTR_TIMEOUT, {.timeout = 0}},
                                          {ACL_RT_LAUNCH_KERNEL_ATTR_DATA_DUMP, {.isDataDump = 2}},
                                          {(aclrtLaunchKernelAttrId)99, {0}}};
    OK(launch(spin, 3, NULL, words, 0, NULL, &attributes[0]));
    EXPECT(aclrtSynchronizeStream(NULL), ACL_ERROR_RT_AICORE_TIMEOUT);
    OK(launch(spin, 3, NULL, words, 0, NULL, &(aclrtLaunchKernelAttr){ACL_RT_LAUNCH_KERNEL_ATTR_TIMEOUT, {.timeout = 1}}));
    EXPECT(aclrtSynchronizeStream(NULL), ACL_ERROR_RT_AICORE_TIMEOUT);
    EXPECT(aclrtLaunchKernelV2(spin, 1, words, 8, &(aclrtLaunchKernelCfg){attributes, 2}, NULL), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtLaunchKernelV2(spin, 1, words, 8, &(aclrtLaunchKernelCfg){NULL, 1}, NULL), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(launch(spin, 1, NULL, words, 0, NULL, &attributes[2]), ACL_ERROR_RT_PARAM_INVALID);
    OK(launch(spin, 3, NULL, words, 0, NULL, &attributes[1]));
    OK(launch(spin, 3, NULL, words, 0, NULL, &attributes[3]));
    expect_held(NULL);
    OK(aclrtStreamAbort(NULL));
    OK(aclrtSynchronizeStream(NULL));
}

static void limits_and_barriers(void) {
    aclrtStream stream = new_stream();
    aclrtFuncHandle rotate = function_of(binary, "rotate");
    aclrtLaunchKernelAttr together = {ACL_RT_LAUNCH_KERNEL_ATTR_SCHEM_MODE, {.schemMode = 1}};
    for (int i = 0; i < 8; i++) write_word(words + i, i);
    OK(launch(rotate, 8, stream, words, 99, NULL, &together));
    OK(aclrtSynchronizeStream(stream));
    for (int i = 0; i < 8; i++) EXPECT(read_word(words + i), (i + 3) % 8);
    OK(launch(rotate, 8, stream, words, 5, NULL, &together));
    EXPECT(aclrtSynchronizeStream(stream), ACL_ERROR_RT_AICORE_EXCEPTION);
    OK(launch(rotate, 8, stream, words, 99, NULL, NULL));
    EXPECT(aclrtSynchronizeStream(stream), ACL_ERROR_RT_AICORE_EXCEPTION);

    OK(aclrtSetStreamResLimit(stream, ACL_RT_DEV_RES_CUBE_CORE, 1));
    EXPECT(launch(rotate, 2, stream, words, 99, NULL, &together), ACL_ERROR_RT_PARAM_INVALID);
    write_word(words, 0);
    OK(launch(function_of(binary, "crowd"), 40, stream, words, 0, NULL, NULL));
    OK(aclrtSynchronizeStream(stream));
    EXPECT(read_word(words), 1);
}

static void updates_reach_a_replay_that_has_started(void) {
    aclrtFuncHandle scale = function_of(binary, "scale");
    void *zero = device_bytes(8);
    aclrtEvent updated;
    aclrtTaskGrp group;
    OK(aclrtCreateEventWithFlag(&updated, ACL_EVENT_EXTERNAL));
    aclrtStream updater = new_stream(), stream = begin_capture(GLOBAL);
    OK(aclrtStreamWaitEvent(stream, updated));
    OK(aclrtResetEvent(updated, stream));
    EXPECT(aclmdlRICaptureTaskGrpBegin(updater), ACL_ERROR_RT_STREAM_NOT_CAPTURED);
    EXPECT(aclmdlRICaptureTaskGrpEnd(stream, &group), ACL_ERROR_STREAM_TASK_GROUP_STATUS);
    OK(aclmdlRICaptureTaskGrpBegin(stream));
    EXPECT(aclmdlRICaptureTaskGrpBegin(stream), ACL_ERROR_STREAM_TASK_GROUP_STATUS);
    OK(launch(scale, 2, stream, words, 1, zero, NULL));
    OK(aclmdlRICaptureTaskGrpEnd(stream, &group));
    EXPECT(aclmdlRICaptureTaskUpdateBegin(stream, group), ACL_ERROR_RT_STREAM_CAPTURED);
    aclmdlRI model = end_capture(stream);

    for (uint64_t factor = 2; factor < 5; factor++) {
        OK(aclmdlRIExecuteAsync(model, stream));
        expect_held(stream);
        if (factor < 4) {
            OK(aclmdlRICaptureTaskUpdateBegin(updater, group));
            EXPECT(aclmdlRICaptureTaskUpdateBegin(stream, group), ACL_ERROR_STREAM_TASK_GROUP_STATUS);
            EXPECT(aclrtMemsetAsync(zero, 8, 0, 8, updater), ACL_ERROR_RT_TASK_TYPE_NOT_SUPPORT);
            OK(launch(scale, 3, updater, words, factor, zero, NULL));
            OK(aclmdlRICaptureTaskUpdateEnd(updater));
        }
        write_word(words + 2, 0);
        OK(aclrtRecordEvent(updated, updater));
        OK(aclrtSynchronizeStream(stream));
        EXPECT(read_word(words + 2), factor == 2 ? 4 : 6);
    }
    EXPECT(aclmdlRICaptureTaskUpdateEnd(updater), ACL_ERROR_STREAM_TASK_GROUP_STATUS);
    OK(aclmdlRICaptureTaskUpdateBegin(updater, group));
    EXPECT(aclmdlRICaptureTaskUpdateEnd(updater), ACL_ERROR_RT_INTERNAL_ERROR);
    OK(aclmdlRIDebugJsonPrint(model, "kernel_blocks.json", ACL_MDLRI_DEBUG_JSON_PRINT_VERBOSE));
    char *trace = take_file("kernel_blocks.json");
    CHECK(strstr(trace, "\"Numblocks\": 3") && strstr(trace, "\"Kernel Args Size\": 24") && strstr(trace, "\"scale\""));
    free(trace);
    OK(aclmdlRIDestroy(model));
    EXPECT(aclmdlRICaptureTaskUpdateBegin(updater, group), ACL_ERROR_RT_INVALID_HANDLE);

    OK(aclmdlRICaptureBegin(stream, GLOBAL));
    OK(aclmdlRICaptureTaskGrpBegin(stream));
    expect_discarded(stream, ACL_ERROR_STREAM_TASK_GROUP_STATUS);
    for (int intruder = 0; intruder < 2; intruder++) {
        OK(aclmdlRICaptureBegin(stream, GLOBAL));
        order(stream, updater);
        OK(aclmdlRICaptureTaskGrpBegin(stream));
        EXPECT(aclrtMemsetAsync(zero, 8, 0, 8, intruder ? updater : stream),
               intruder ? ACL_ERROR_STREAM_TASK_GROUP_INTR : ACL_ERROR_RT_TASK_TYPE_NOT_SUPPORT);
        expect_discarded(stream, ACL_ERROR_RT_STREAM_CAPTURE_INVALIDATED);
    }
}

static void everything(void) {
    OK(aclrtSetDevice(0));
    binary = load_kernels();
    words = (uint64_t *)device_bytes(64);
    failures();
    timeouts_and_aborts();
    limits_and_barriers();
    updates_reach_a_replay_that_has_started();
}

int main(void) {
    setenv("SOFTACL_THREADS", "1", 1);
    in_fresh_process(everything);
    setenv("SOFTACL_THREADS", "3", 1);
    in_fresh_process(everything);
    return 0;
}
