/* Models built on bound streams: activation, switches and labels. */
#include "capture.h"

static aclrtStream persistent(uint32_t more_flags) {
    aclrtStream stream = NULL;
    OK(aclrtCreateStreamWithConfig(&stream, 0, ACL_STREAM_PERSISTENT | more_flags));
    return stream;
}

static aclrtStream bound(aclmdlRI model, uint32_t flag) {
    aclrtStream stream = persistent(0);
    OK(aclmdlRIBindStream(model, stream, flag));
    return stream;
}

static aclmdlRI new_model(void) {
    aclmdlRI model = NULL;
    OK(aclmdlRIBuildBegin(&model, 0));
    return model;
}

static void switches_compare_signed_values(aclrtCondition condition, const char *truth) {
    unsigned char *words = device_bytes(32);
    aclmdlRI model = new_model();
    aclrtStream head = bound(model, ACL_MODEL_STREAM_FLAG_HEAD);
    aclrtStream yes = bound(model, ACL_MODEL_STREAM_FLAG_DEFAULT), no = bound(model, ACL_MODEL_STREAM_FLAG_DEFAULT);
    OK(aclrtSwitchStream(words, condition, words + 8, condition % 2, yes, NULL, head));
    OK(aclrtActiveStream(no, head));
    OK(aclrtValueWrite(words + 16, 'y', 0, yes));
    OK(aclrtValueWrite(words + 16, 'n', 0, no));
    OK(aclmdlRIEndTask(model, yes));
    OK(aclmdlRIEndTask(model, no));
    OK(aclmdlRIBuildEnd(model, NULL));
    for (int64_t left = -1; left <= 1; left++) {
        write_word(words, (uint64_t)left);
        replay(model, NULL);
        EXPECT(read_word(words + 16), truth[left + 1]);
    }
    OK(aclmdlRIDestroy(model));
}

static void labels_make_loops(void) {
    unsigned char *list = device_bytes(64);
    int turns = 0;
    aclmdlRI model = new_model();
    aclrtStream stream = bound(model, ACL_MODEL_STREAM_FLAG_HEAD);
    aclrtLabel labels[2];
    aclrtLabelList targets;
    for (int i = 0; i < 2; i++) OK(aclrtCreateLabel(&labels[i]));
    EXPECT(aclrtCreateLabelList(labels, 0, &targets), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtCreateLabelList(labels, 2, &targets));
    EXPECT(aclrtSetLabel(labels[0], new_stream()), ACL_ERROR_RT_STREAM_MODEL);
    OK(aclrtSetLabel(labels[0], stream));
    OK(aclrtLaunchHostFunc(stream, count_call, &turns));
    OK(aclrtMemcpyAsync(list, 56, list + 8, 56, ACL_MEMCPY_DEVICE_TO_DEVICE, stream));
    OK(aclrtSwitchLabelByIndex(list, 2, targets, stream));
    EXPECT(aclmdlRIBuildEnd(model, NULL), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtSetLabel(labels[1], stream));
    OK(aclmdlRIEndTask(model, stream));
    OK(aclmdlRIBuildEnd(model, NULL));
    write_word(list + 40, 99);
    OK(aclmdlRIExecute(model, -1));
    EXPECT(turns, 5);

    /* With only zeros left it never ends. */
    EXPECT(aclmdlRIExecute(model, 0), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclmdlRIExecuteAsync(model, NULL));
    expect_held(NULL);
    EXPECT(aclmdlRIUnbindStream(model, stream), ACL_ERROR_RT_MODEL_RUNNING);
    aclError outcome;
    do OK(aclmdlRIAbort(model));
    while ((outcome = aclrtSynchronizeStreamWithTimeout(NULL, 20)) == ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
    EXPECT(outcome, ACL_ERROR_RT_MODEL_ABORT_NORMAL);

    OK(aclmdlRIUnbindStream(model, stream));
    EXPECT(aclmdlRIExecute(model, -1), ACL_ERROR_RT_MODEL_EXECUTE);
    OK(aclrtDestroyStream(stream));
    OK(aclmdlRIDestroy(model));
    OK(aclrtDestroyLabelList(targets));
    for (int i = 0; i < 2; i++) OK(aclrtDestroyLabel(labels[i]));
}

static void events_order_streams_and_the_end_stops_them(void) {
    unsigned char *words = device_bytes(24);
    aclmdlRI model = new_model();
    aclrtStream first = bound(model, ACL_MODEL_STREAM_FLAG_HEAD), second = bound(model, ACL_MODEL_STREAM_FLAG_HEAD);
    aclrtEvent latch;
    OK(aclrtCreateEventWithFlag(&latch, ACL_EVENT_SYNC));
    OK(aclrtStreamWaitEvent(first, latch));
    OK(aclrtResetEvent(latch, first));
    copy_word(words + 16, words + 8, first);
    OK(aclmdlRIEndTask(model, first));
    copy_word(words + 8, words, second);
    OK(aclrtRecordEvent(latch, second));
    OK(aclrtValueWait(words, 99, ACL_STREAM_WAIT_VALUE_EQ, second));
    OK(aclmdlRIBuildEnd(model, NULL));
    for (uint64_t round = 1; round < 3; round++) {
        write_word(words, round);
        OK(aclmdlRIExecuteAsync(model, new_stream()));
        OK(aclrtSynchronizeDevice());
        EXPECT(read_word(words + 16), round);
    }
    OK(aclmdlRIDestroy(model));
}

static void refusals(void) {
    aclmdlRI model = new_model(), captured = end_capture(begin_capture(GLOBAL));
    aclrtStream stream = bound(model, ACL_MODEL_STREAM_FLAG_HEAD);
    void *word = device_bytes(8);
    EXPECT(aclmdlRIBindStream(model, new_stream(), 0), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclmdlRIBindStream(model, persistent(ACL_STREAM_FAST_LAUNCH), 0), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    EXPECT(aclmdlRIBindStream(new_model(), stream, 0), ACL_ERROR_RT_STREAM_MODEL);
    EXPECT(aclmdlRIBindStream(captured, persistent(0), 0), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclmdlRICaptureBegin(stream, GLOBAL), ACL_ERROR_RT_STREAM_MODEL);
    EXPECT(aclmdlRIExecuteAsync(captured, stream), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclmdlRIAbort(captured), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtDestroyStream(stream), ACL_ERROR_RT_STREAM_MODEL);
    EXPECT(aclrtRecordEvent(ex_event(), stream), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    EXPECT(aclrtSwitchStream(word, 0, word, 0, stream, stream, stream), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclmdlRIBuildEnd(model, word), ACL_ERROR_INVALID_PARAM);
    OK(aclmdlRIBuildEnd(model, NULL));
    EXPECT(aclmdlRIExecute(model, -1), ACL_ERROR_RT_MODEL_EXECUTE);
    EXPECT(aclrtValueWrite(word, 1, 0, stream), ACL_ERROR_RT_STREAM_MODEL);

    char name[600];
    OK(aclmdlRIGetName(model, sizeof name, name));
    EXPECT(strlen(name), 0);
    memset(name, 'x', sizeof name - 1);
    name[sizeof name - 1] = 0;
    OK(aclmdlRISetName(model, name));
    OK(aclmdlRIGetName(model, sizeof name, name));
    EXPECT(strlen(name), 512);
}

int main(void) {
    OK(aclrtSetDevice(0));
    const char *truths[] = {"nyn", "yny", "nny", "nyy", "ynn", "yyn"};
    for (size_t i = 0; i < COUNT(truths); i++) switches_compare_signed_values((aclrtCondition)i, truths[i]);
    labels_make_loops();
    events_order_streams_and_the_end_stops_them();
    refusals();
    return 0;
}
