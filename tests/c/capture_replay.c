/* What a captured model does when it is replayed. */
#include "capture.h"

static void stores_and_reads_memory_afresh(void) {
    uint64_t *source = (uint64_t *)pinned_bytes(8), *result = (uint64_t *)pinned_bytes(8);
    void *device = device_bytes(8);
    int calls = 0, destroyed = 0;
    *source = 1;
    aclrtStream stream = begin_capture(GLOBAL);
    copy_word(device, source, stream);
    copy_word(result, device, stream);
    OK(aclrtLaunchHostFunc(stream, count_call, &calls));
    aclmdlRI early = NULL;
    OK(aclmdlRICaptureGetInfo(stream, NULL, &early));
    aclmdlRI model = end_capture(stream);
    CHECK(model == early);
    OK(aclrtSynchronizeStream(stream));
    CHECK(*result == 0 && calls == 0);

    aclrtStream streams[] = {stream, new_stream(), NULL};
    for (int round = 0; round < 3; round++) {
        *source = 10 + round;
        replay(model, streams[round]);
        EXPECT(*result, 10 + round);
        EXPECT(calls, round + 1);
    }
    /* Overlapping replays take turns, and the model outlives its stream. */
    OK(aclrtDestroyStream(stream));
    for (int round = 0; round < 100; round++) OK(aclmdlRIExecuteAsync(model, streams[1 + round % 2]));
    OK(aclmdlRIDestroyRegisterCallback(model, count_call, &destroyed));
    OK(aclmdlRIDestroy(model));
    CHECK(calls == 103 && destroyed == 1);
    EXPECT(aclmdlRIExecuteAsync(model, NULL), ACL_ERROR_RT_INVALID_HANDLE);
}

static void joined_streams_run_side_by_side(void) {
    unsigned char *words = device_bytes(32);
    aclrtStream origin = new_stream(), second = new_stream(), third = new_stream();
    uint32_t before = available_streams();
    OK(aclmdlRICaptureBegin(origin, GLOBAL));
    OK(aclrtValueWrite(words, 0, 0, origin));
    order(origin, second);
    order(second, third);
    EXPECT(capture_status(third), ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE);
    /* In the order of capture this wait would never end. */
    OK(aclrtValueWait(words, 1, ACL_STREAM_WAIT_VALUE_EQ, second));
    copy_word(words + 16, words + 8, third);
    OK(aclrtValueWrite(words, 1, 0, third));
    order(third, second);
    order(second, origin);
    copy_word(words + 24, words + 16, origin);
    EXPECT(aclmdlRICaptureEnd(second, &(aclmdlRI){NULL}), ACL_ERROR_RT_STREAM_CAPTURE_UNMATCHED);
    aclmdlRI model = end_capture(origin);
    EXPECT(capture_status(third), ACL_MODEL_RI_CAPTURE_STATUS_NONE);
    for (uint64_t round = 1; round < 200; round++) {
        write_word(words + 8, round);
        replay(model, second);
        EXPECT(read_word(words + 24), round);
    }
    aclrtStream streams[3];
    uint32_t count = 2;
    EXPECT(aclmdlRIGetStreams(model, streams, &count), ACL_ERROR_RT_INSUFFICIENT_INPUT_ARRAY);
    OK(aclmdlRIGetStreams(model, streams, &count));
    OK(aclmdlRIGetTasksByStream(streams[0], NULL, &count));
    EXPECT(count, 4);
    OK(aclmdlRIDebugPrint(model));
    OK(aclmdlRIDebugJsonPrint(model, "capture_replay.json", 0));
    char *trace = take_file("capture_replay.json");
    EXPECT(occurrences(trace, "\"Task Type\": \"copy\""), 2);
    EXPECT(occurrences(trace, " aclGraph"), 13);
    free(trace);
    EXPECT(aclmdlRIDebugJsonPrint(model, "no/such/folder.json", 0), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclmdlRIDestroy(model));
    EXPECT(available_streams(), before);
}

static void external_events_cross_the_boundary(void) {
    unsigned char *words = device_bytes(16);
    aclrtEvent latch = NULL, in = ex_event(), out = ex_event();
    OK(aclrtCreateEventWithFlag(&latch, ACL_EVENT_EXTERNAL));
    aclrtStream other = new_stream(), stream = begin_capture(GLOBAL);
    OK(aclrtStreamWaitEvent(stream, latch));
    OK(aclrtResetEvent(latch, stream));
    OK(aclrtStreamWaitEventWithFlag(stream, in, 0, ACL_EVENT_WAIT_EXTERNAL));
    copy_word(words + 8, words, stream);
    OK(aclrtRecordEventWithFlag(out, stream, ACL_EVENT_RECORD_EXTERNAL));
    EXPECT(aclrtRecordEventWithFlag(out, stream, ACL_EVENT_RECORD_EXTERNAL), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtRecordEvent(out, stream), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtRecordEventWithFlag(latch, stream, ACL_EVENT_RECORD_EXTERNAL), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    aclmdlRI model = end_capture(stream);
    for (uint64_t round = 1; round < 3; round++) {
        void *gate = close_gate(other);
        OK(aclrtValueWrite(words, round, 0, other));
        OK(aclrtRecordEvent(in, other));
        OK(aclmdlRIExecuteAsync(model, stream));
        /* Each of the two events holds the model in one round. */
        if (round == 1) OK(aclrtRecordEvent(latch, NULL)); else open_gate(gate);
        EXPECT(aclrtSynchronizeEventWithTimeout(out, 20), ACL_ERROR_RT_EVENT_SYNC_TIMEOUT);
        if (round == 2) OK(aclrtRecordEvent(latch, NULL)); else open_gate(gate);
        OK(aclrtSynchronizeEvent(out));
        EXPECT(read_word(words + 8), round);
    }
    OK(aclmdlRIDestroy(model));
}

static int exceptions;
static void count_exception(aclrtExceptionInfo *info) {
    EXPECT(aclrtGetErrorCodeFromExceptionInfo(info), ACL_ERROR_RT_SYS_DMA);
    exceptions++;
}

static void a_failure_or_an_abort_ends_the_replay(void) {
    void *block = device_bytes(8), *gate = device_bytes(8), *after = device_bytes(8);
    aclrtStream second = new_stream(), stream = begin_capture(GLOBAL);
    order(stream, second);
    OK(aclrtValueWait(gate, 1, ACL_STREAM_WAIT_VALUE_EQ, second));
    OK(aclrtMemsetAsync(block, 8, 1, 8, second));
    order(second, stream);
    OK(aclrtValueWrite(after, 1, 0, stream));
    aclmdlRI model = end_capture(stream);
    OK(aclrtSetExceptionInfoCallback(count_exception));

    OK(aclmdlRIExecuteAsync(model, stream));
    expect_held(stream);
    OK(aclrtStreamAbort(stream));
    OK(aclrtSynchronizeStream(stream));

    open_gate(gate);
    OK(aclrtFree(block));
    OK(aclmdlRIExecuteAsync(model, stream));
    EXPECT(aclrtSynchronizeStream(stream), ACL_ERROR_RT_SYS_DMA);
    CHECK(message_has("memset"));
    CHECK(exceptions == 1 && read_word(after) == 0);
    OK(aclrtSynchronizeDevice());
    OK(aclmdlRIDestroy(model));
}

/* A loop that shifts a list down until a zero arrives in the condition, then a choice between two bodies. */
static void conditions_choose_bodies(aclmdlRICondTaskType type, const int expected[3]) {
    unsigned char *list = device_bytes(32), *choice = device_bytes(8);
    int turns = 0, taken[2] = {0, 0};
    aclrtStream inner = new_stream(), stream = begin_capture(GLOBAL);
    aclmdlRI model, loop, branches[2];
    OK(aclmdlRICaptureGetInfo(stream, NULL, &model));
    aclmdlRICondHandle again, which;
    uint64_t *again_word, *which_word;
    OK(aclmdlRICondHandleCreate(model, 1, ACL_MODEL_RI_COND_HANDLE_ASSIGN_DEFAULT, &again));
    OK(aclmdlRICondHandleCreate(model, 0, (aclmdlRICondHandleFlag)0, &which));
    OK(aclmdlRICondHandleGetCondPtr(again, &again_word));
    OK(aclmdlRICondHandleGetCondPtr(which, &which_word));
    OK(aclmdlRIAddCondTask((aclmdlRICondTaskParams){again, ACL_MODEL_RI_COND_TYPE_WHILE, 1, &loop}, stream, 0));
    OK(aclmdlRICaptureToModelRIBegin(inner, loop, GLOBAL));
    copy_word(again_word, list, inner);
    OK(aclrtMemcpyAsync(list, 24, list + 8, 24, ACL_MEMCPY_DEVICE_TO_DEVICE, inner));
    OK(aclrtLaunchHostFunc(inner, count_call, &turns));
    EXPECT(aclmdlRICaptureEnd(stream, &(aclmdlRI){NULL}), ACL_ERROR_RT_SUB_ACLGRAPH_IS_CAPTURING);
    CHECK(end_capture(inner) == loop);
    copy_word(which_word, choice, stream);
    OK(aclmdlRIAddCondTask((aclmdlRICondTaskParams){which, type, 2, branches}, stream, 0));
    for (int i = 0; i < 2; i++) {
        OK(aclmdlRICaptureToModelRIBegin(inner, branches[i], GLOBAL));
        OK(aclrtLaunchHostFunc(inner, count_call, &taken[i]));
        end_capture(inner);
    }
    end_capture(stream);
    for (int round = 0; round < 3; round++) {
        turns = taken[0] = taken[1] = 0;
        for (int i = 0; i < round; i++) write_word(list + 8 * i, 7);
        write_word(choice, round);
        replay(model, stream);
        EXPECT(turns, round + 1);
        CHECK(taken[0] == (expected[round] == 0) && taken[1] == (expected[round] == 1));
    }
    EXPECT(aclmdlRIDestroy(loop), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclmdlRIDestroy(model));
    EXPECT(aclmdlRICondHandleGetCondPtr(again, &again_word), ACL_ERROR_RT_INVALID_HANDLE);
}

int main(void) {
    OK(aclrtSetDevice(0));
    uint32_t at_start = available_streams();
    stores_and_reads_memory_afresh();
    joined_streams_run_side_by_side();
    external_events_cross_the_boundary();
    a_failure_or_an_abort_ends_the_replay();
    conditions_choose_bodies(ACL_MODEL_RI_COND_TYPE_IF, (int[]){1, 0, 0});
    conditions_choose_bodies(ACL_MODEL_RI_COND_TYPE_SWITCH, (int[]){0, 1, -1});

    /* A reset takes finished and open captures with it. */
    aclmdlRI model = end_capture(begin_capture(GLOBAL));
    begin_capture(GLOBAL);
    OK(aclrtResetDevice(0));
    OK(aclrtSetDevice(0));
    EXPECT(aclmdlRIDestroy(model), ACL_ERROR_RT_INVALID_HANDLE);
    EXPECT(available_streams(), at_start);
    EXPECT(read_word(device_bytes(8)), 0);
    return 0;
}
