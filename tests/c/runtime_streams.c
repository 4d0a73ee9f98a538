/* Streams: order, independence, flags, abort and failures. */
#include "check.h"

static aclrtStreamStatus status_of(aclrtStream stream) {
    aclrtStreamStatus status = ACL_STREAM_STATUS_RESERVED;
    OK(aclrtStreamQuery(stream, &status));
    return status;
}

static void streams_are_independent(void) {
    aclrtStream held = new_stream();
    void *word = device_bytes(8), *gate = close_gate(held);
    OK(aclrtValueWrite(word, 2, 0, held));
    OK(aclrtValueWrite(word, 1, 0, NULL));
    OK(aclrtSynchronizeStream(NULL));
    EXPECT(read_word(word), 1);
    EXPECT(status_of(held), ACL_STREAM_STATUS_NOT_READY);
    EXPECT(aclrtSynchronizeStreamWithTimeout(held, 0), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtSynchronizeDeviceWithTimeout(10), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
    open_gate(gate);
    OK(aclrtDestroyStream(held));
    EXPECT(read_word(word), 2);
    EXPECT(aclrtDestroyStream(held), ACL_ERROR_RT_INVALID_HANDLE);
    EXPECT(aclrtDestroyStream(NULL), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclrtSynchronizeStream(word), ACL_ERROR_RT_INVALID_HANDLE);
}

static void flags_and_attributes_read_back(void) {
    aclrtStream stream = NULL;
    uint32_t value = 0;
    EXPECT(aclrtCreateStreamWithConfig(&stream, 0, ACL_STREAM_DEVICE_USE_ONLY | 1), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtCreateStreamWithConfig(&stream, 99, ACL_STREAM_PERSISTENT | 0x1000));
    OK(aclrtStreamGetFlags(stream, &value));
    EXPECT(value, ACL_STREAM_PERSISTENT);
    OK(aclrtStreamGetPriority(stream, &value));
    EXPECT(value, 7);
    void *word = device_bytes(8);
    OK(aclrtValueWrite(word, 1, 0, stream));
    OK(aclrtSynchronizeStream(stream));
    OK(aclrtDestroyStream(stream));
    EXPECT(read_word(word), 0);

    aclrtStreamConfigHandle *config = aclrtCreateStreamConfigHandle();
    value = 3;
    OK(aclrtSetStreamConfigOpt(config, ACL_RT_STREAM_PRIORITY, &value, sizeof value));
    OK(aclrtCreateStreamV2(&stream, config));
    OK(aclrtDestroyStreamConfigHandle(config));
    aclrtStreamAttrValue attribute;
    OK(aclrtGetStreamAttribute(stream, ACL_STREAM_ATTR_PRIORITY, &attribute));
    EXPECT(attribute.streamPriority, 3);
    EXPECT(aclrtSetStreamAttribute(stream, ACL_STREAM_ATTR_FLOAT_OVERFLOW_CHECK, &attribute), ACL_ERROR_INVALID_PARAM);
}

static void abort_drops_queued_work(void) {
    aclrtStream stream = new_stream(), follower = new_stream();
    aclrtEvent event = NULL;
    OK(aclrtCreateEvent(&event));
    void *word = device_bytes(8);
    close_gate(stream);
    OK(aclrtValueWrite(word, 1, 0, stream));
    OK(aclrtRecordEvent(event, stream));
    OK(aclrtStreamWaitEvent(follower, event));
    OK(aclrtStreamAbort(stream));
    EXPECT(aclrtSynchronizeEvent(event), ACL_ERROR_RT_STREAM_ABORT);
    EXPECT(read_word(word), 0);
    OK(aclrtValueWrite(word, 2, 0, stream));
    OK(aclrtSynchronizeStream(stream));
    EXPECT(read_word(word), 2);
    expect_held(follower);
    OK(aclrtDeviceTaskAbort(0, 0));
    EXPECT(status_of(follower), ACL_STREAM_STATUS_COMPLETE);
    close_gate(stream);
    OK(aclrtDestroyStreamForce(stream));
}

struct waiter {
    aclrtContext context;
    aclrtStream stream;
    _Atomic aclError result;
};

static void *wait_for_stream(void *argument) {
    struct waiter *waiter = argument;
    OK(aclrtSetCurrentContext(waiter->context));
    while (waiter->result == ACL_SUCCESS) {
        waiter->result = aclrtSynchronizeStream(waiter->stream);
    }
    return NULL;
}

static void abort_reaches_a_waiting_thread(void) {
    struct waiter waiter = {.stream = new_stream()};
    OK(aclrtGetCurrentContext(&waiter.context));
    pthread_t thread = start_thread(wait_for_stream, &waiter);
    while (waiter.result == ACL_SUCCESS) {
        close_gate(waiter.stream);
        usleep(5000);
        OK(aclrtStreamAbort(waiter.stream));
    }
    pthread_join(thread, NULL);
    EXPECT(waiter.result, ACL_ERROR_RT_STREAM_ABORT);
}

static uint32_t reports, reported_stream, reported_task;

static void on_exception(aclrtExceptionInfo *info) {
    reports++;
    reported_stream = aclrtGetStreamIdFromExceptionInfo(info);
    reported_task = aclrtGetTaskIdFromExceptionInfo(info);
    EXPECT(aclrtGetErrorCodeFromExceptionInfo(info), ACL_ERROR_RT_SYS_DMA);
    EXPECT(aclrtGetDeviceIdFromExceptionInfo(info), 0);
    EXPECT(aclrtGetThreadIdFromExceptionInfo(info), getpid());
}

static void a_failure_is_reported_once(void) {
    aclrtStream stream = new_stream();
    void *word = device_bytes(8);
    int32_t id = -1;
    uint32_t task = 0;
    OK(aclrtSetExceptionInfoCallback(on_exception));
    OK(aclrtExceptionInfoCallbackRegister(on_exception));
    OK(aclrtExceptionInfoCallbackRegister(on_exception));
    queue_failure(stream);
    OK(aclrtGetThreadLastTaskId(&task));
    OK(aclrtValueWrite(word, 1, 0, stream));
    EXPECT(aclrtSynchronizeStream(stream), ACL_ERROR_RT_SYS_DMA);
    CHECK(message_has("overrun the block"));
    OK(aclrtSynchronizeStream(stream));
    OK(aclrtStreamGetId(stream, &id));
    CHECK(reports == 2 && reported_stream == (uint32_t)id && reported_task == task && read_word(word) == 1);
    OK(aclrtSetExceptionInfoCallback(NULL));
    OK(aclrtExceptionInfoCallbackUnregister(on_exception));
    queue_failure(stream);
    EXPECT(aclrtSynchronizeDevice(), ACL_ERROR_RT_SYS_DMA);
    EXPECT(reports, 2);
    EXPECT(aclrtGetTaskIdFromExceptionInfo(NULL), 0xFFFFFFFF);
}

static void stop_on_failure_stops_the_context(void) {
    aclrtContext context = NULL;
    OK(aclrtCreateContext(&context, 0));
    aclrtStream stream = new_stream(), other = new_stream();
    OK(aclrtSetStreamFailureMode(other, ACL_STOP_ON_FAILURE));
    EXPECT(aclrtSetStreamFailureMode(other, ACL_CONTINUE_ON_FAILURE), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    void *word = device_bytes(8), *gate = close_gate(stream);
    close_gate(other);
    queue_failure(stream);
    OK(aclrtValueWrite(word, 1, 0, stream));
    open_gate(gate);
    EXPECT(aclrtSynchronizeStream(other), ACL_ERROR_RT_SYS_DMA);
    EXPECT(aclrtSynchronizeStream(stream), ACL_ERROR_RT_SYS_DMA);
    EXPECT(aclrtSynchronizeStream(stream), ACL_ERROR_RT_SYS_DMA);
    EXPECT(aclrtValueWrite(word, 1, 0, other), ACL_ERROR_RT_SYS_DMA);
    OK(aclrtDestroyContext(context));
    OK(aclrtSetDevice(0));
    OK(aclrtSynchronizeDevice());
    EXPECT(read_word(word), 0);
}

static void every_stream_of_a_device_can_work(void) {
    uint32_t count = 0;
    OK(aclrtSetDevice(1));
    OK(aclrtGetStreamAvailableNum(&count));
    EXPECT(count, 1983);
    unsigned char *marks = pinned_bytes(count);
    for (uint32_t index = 0; index < count; index++) {
        OK(aclrtMemsetAsync(marks + index, 1, 1, 1, new_stream()));
    }
    OK(aclrtResetDevice(1));
    CHECK(memchr(marks, 0, count) == NULL);
}

int main(void) {
    OK(aclrtSetDevice(0));
    streams_are_independent();
    flags_and_attributes_read_back();
    abort_drops_queued_work();
    abort_reaches_a_waiting_thread();
    a_failure_is_reported_once();
    stop_on_failure_stops_the_context();
    every_stream_of_a_device_can_work();
}
