/* The three kinds of event, notifies and value waits. */
#include "check.h"

static aclrtStream producer, consumer;

static bool is_complete(aclrtEvent event) {
    aclrtEventRecordedStatus status;
    OK(aclrtQueryEventStatus(event, &status));
    return status == ACL_EVENT_RECORDED_STATUS_COMPLETE;
}

static void plain_events_mark_and_time(void) {
    aclrtEvent start = NULL, end = NULL;
    float forward = 0, backward = 0;
    OK(aclrtCreateEvent(&start));
    OK(aclrtCreateEvent(&end));
    CHECK(!is_complete(end));
    OK(aclrtSynchronizeEvent(end));
    EXPECT(aclrtStreamWaitEvent(consumer, end), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtEventElapsedTime(&forward, start, end), ACL_ERROR_RT_INTERNAL_ERROR);
    OK(aclrtRecordEvent(start, producer));
    OK(aclrtSynchronizeEvent(start));
    void *gate = close_gate(producer);
    OK(aclrtRecordEvent(end, producer));
    EXPECT(aclrtEventElapsedTime(&forward, start, end), ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID);
    EXPECT(aclrtSynchronizeEventWithTimeout(end, 10), ACL_ERROR_RT_EVENT_SYNC_TIMEOUT);
    open_gate(gate);
    OK(aclrtSynchronizeEvent(end));
    OK(aclrtEventElapsedTime(&forward, start, end));
    OK(aclrtEventElapsedTime(&backward, end, start));
    CHECK(is_complete(end) && forward >= 10 && backward == -forward);
    EXPECT(aclrtRecordEvent(producer, producer), ACL_ERROR_RT_INVALID_HANDLE);
}

static void flagged_events_are_latches(void) {
    aclrtEvent latch = NULL;
    aclrtEventWaitStatus status;
    OK(aclrtCreateEventWithFlag(&latch, ACL_EVENT_SYNC));
    for (int round = 0; round < 2; round++) {
        OK(aclrtStreamWaitEvent(consumer, latch));
        OK(aclrtResetEvent(latch, consumer));
        expect_held(consumer);
        OK(aclrtQueryEventWaitStatus(latch, &status));
        EXPECT(status, ACL_EVENT_WAIT_STATUS_NOT_READY);
        OK(aclrtRecordEvent(latch, producer));
        OK(aclrtSynchronizeStream(consumer));
        OK(aclrtQueryEventWaitStatus(latch, &status));
        EXPECT(status, ACL_EVENT_WAIT_STATUS_COMPLETE);
    }
    OK(aclrtStreamWaitEventWithTimeout(consumer, latch, 1));
    EXPECT(aclrtSynchronizeStream(consumer), ACL_ERROR_RT_WAIT_TIMEOUT);
}

static void ex_waits_keep_their_record(void) {
    aclrtEvent event = NULL;
    OK(aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC));
    CHECK(is_complete(event));
    OK(aclrtStreamWaitEvent(consumer, event));
    OK(aclrtSynchronizeStream(consumer));
    EXPECT(aclrtResetEvent(event, consumer), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    void *gate = close_gate(producer);
    OK(aclrtRecordEvent(event, producer));
    OK(aclrtStreamWaitEvent(consumer, event));
    OK(aclrtRecordEvent(event, NULL));
    OK(aclrtSynchronizeEvent(event));
    OK(aclrtDestroyEvent(event));
    expect_held(consumer);
    open_gate(gate);
    OK(aclrtSynchronizeStream(consumer));
}

static void flags_restrict_use(void) {
    aclrtEvent event = NULL;
    const uint32_t bad[] = {0, 0x100, ACL_EVENT_IPC, ACL_EVENT_EXTERNAL | ACL_EVENT_SYNC};
    for (size_t index = 0; index < COUNT(bad); index++) {
        EXPECT(aclrtCreateEventWithFlag(&event, bad[index]), ACL_ERROR_RT_PARAM_INVALID);
    }
    OK(aclrtCreateEventWithFlag(&event, ACL_EVENT_EXTERNAL));
    EXPECT(aclrtSynchronizeEvent(event), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    OK(aclrtCreateEventWithFlag(&event, ACL_EVENT_DEVICE_USE_ONLY));
    EXPECT(aclrtRecordEvent(event, producer), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtCreateEventWithFlag(&event, ACL_EVENT_TIME_LINE));
    EXPECT(aclrtStreamWaitEvent(consumer, event), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    OK(aclrtSetDevice(1));
    EXPECT(aclrtRecordEvent(event, NULL), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtSetDevice(0));
}

static void one_record_releases_one_wait(void) {
    aclrtNotify notify = NULL;
    OK(aclrtCreateNotify(&notify, ACL_NOTIFY_DEFAULT));
    OK(aclrtRecordNotify(notify, producer));
    OK(aclrtRecordNotify(notify, producer));
    OK(aclrtSynchronizeStream(producer));
    OK(aclrtWaitAndResetNotify(notify, consumer, 0));
    OK(aclrtSynchronizeStream(consumer));
    OK(aclrtWaitAndResetNotify(notify, consumer, 0));
    expect_held(consumer);
    OK(aclrtRecordNotify(notify, producer));
    OK(aclrtSynchronizeStream(consumer));
    OK(aclrtDestroyNotify(notify));
}

static void value_waits_compare(void) {
    const struct {
        uint32_t flag;
        uint64_t value, holding, releasing;
    } cases[] = {
        {ACL_STREAM_WAIT_VALUE_GEQ, UINT64_MAX, UINT64_MAX - 1, 2},
        {ACL_STREAM_WAIT_VALUE_EQ, 5, 6, 5},
        {ACL_STREAM_WAIT_VALUE_AND, 4, 3, 6},
        {ACL_STREAM_WAIT_VALUE_NOR, ~1ULL, 1, 2},
    };
    unsigned char *word = device_bytes(16);
    for (size_t index = 0; index < COUNT(cases); index++) {
        write_word(word, cases[index].holding);
        OK(aclrtValueWait(word, cases[index].value, cases[index].flag, consumer));
        expect_held(consumer);
        OK(aclrtValueWrite(word, cases[index].releasing, 0, producer));
        OK(aclrtSynchronizeStream(consumer));
    }
    EXPECT(aclrtValueWait(word, 0, 4, consumer), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtValueWrite(word + 4, 0, 0, consumer), ACL_ERROR_RT_ADDR_UNALIGNED);
    EXPECT(aclrtValueWrite(pinned_bytes(8), 0, 0, consumer), ACL_ERROR_RT_PARAM_INVALID);
}

int main(void) {
    OK(aclrtSetDevice(0));
    producer = new_stream();
    consumer = new_stream();
    plain_events_mark_and_time();
    flagged_events_are_latches();
    ex_waits_keep_their_record();
    flags_restrict_use();
    one_record_releases_one_wait();
    value_waits_compare();
}
