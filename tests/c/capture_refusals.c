/* What is refused while a capture is open, in each mode. */
#include "capture.h"

static void *device;
static aclrtStream idle;

static bool may_act_at_once(aclmdlRICaptureMode mode) {
    uint64_t word = 0;
    OK(aclmdlRICaptureThreadExchangeMode(&mode));
    aclError code = aclrtMemcpy(device, 8, &word, 8, ACL_MEMCPY_HOST_TO_DEVICE);
    CHECK(code == ACL_SUCCESS || code == ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT);
    EXPECT(aclrtMemset(device, 8, 0, 8), code);
    EXPECT(aclrtMemcpy2d(device, 8, &word, 8, 8, 1, ACL_MEMCPY_HOST_TO_DEVICE), code);
    EXPECT(aclrtMemcpyAsync(device, 8, &word, 8, ACL_MEMCPY_HOST_TO_DEVICE, idle),
           code == ACL_SUCCESS ? ACL_SUCCESS : ACL_ERROR_RT_CAPTURE_MODE_BLOCK_ASYNC);
    OK(aclrtSynchronizeStream(idle));
    OK(aclmdlRICaptureThreadExchangeMode(&mode));
    return code == ACL_SUCCESS;
}

static aclmdlRICaptureMode begun_as;

static void *as_bystander(void *context) {
    OK(aclrtSetCurrentContext(context));
    EXPECT(may_act_at_once(GLOBAL), begun_as != GLOBAL);
    CHECK(may_act_at_once(THREAD_LOCAL) && may_act_at_once(RELAXED));
    OK(aclrtCreateContext(&context, 0));
    OK(aclrtMemset(device, 8, 0, 8));
    OK(aclrtDestroyContext(context));
    return NULL;
}

static void *end_elsewhere(void *stream) {
    OK(aclrtSetDevice(0));
    if (begun_as == RELAXED) OK(aclmdlRIDestroy(end_capture(stream)));
    else expect_discarded(stream, ACL_ERROR_RT_STREAM_CAPTURE_WRONG_THREAD);
    return NULL;
}

static void modes(void) {
    aclrtContext context;
    OK(aclrtGetCurrentContext(&context));
    for (begun_as = GLOBAL; begun_as <= RELAXED; begun_as++) {
        aclrtStream stream = begin_capture(begun_as);
        EXPECT(may_act_at_once(GLOBAL), begun_as == RELAXED);
        EXPECT(may_act_at_once(THREAD_LOCAL), begun_as == RELAXED);
        CHECK(may_act_at_once(RELAXED));
        OK(pthread_join(start_thread(as_bystander, context), NULL));
        OK(pthread_join(start_thread(end_elsewhere, stream), NULL));
        EXPECT(capture_status(stream), ACL_MODEL_RI_CAPTURE_STATUS_NONE);
        CHECK(may_act_at_once(GLOBAL));
    }
    EXPECT(aclmdlRICaptureThreadExchangeMode(&(aclmdlRICaptureMode){3}), ACL_ERROR_RT_PARAM_INVALID);
}

static void refusals_leave_it_active(void) {
    aclrtStream by_default, stream = new_stream();
    aclmdlRI model, finished = end_capture(begin_capture(GLOBAL));
    aclrtEvent plain, inside = ex_event(), outside = ex_event();
    OK(aclrtCreateEvent(&plain));
    OK(aclrtRecordEvent(outside, idle));
    OK(aclrtCtxGetCurrentDefaultStream(&by_default));
    EXPECT(aclmdlRICaptureBegin(NULL, GLOBAL), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclmdlRICaptureBegin(by_default, GLOBAL), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    EXPECT(aclmdlRICaptureBegin(stream, (aclmdlRICaptureMode)3), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclmdlRICaptureGetInfo(stream, NULL, NULL), ACL_ERROR_INVALID_PARAM);
    expect_discarded(stream, ACL_ERROR_RT_STREAM_NOT_CAPTURED);

    OK(aclmdlRICaptureBegin(stream, RELAXED));
    OK(aclmdlRICaptureGetInfo(stream, NULL, &model));
    EXPECT(aclmdlRICaptureBegin(stream, GLOBAL), ACL_ERROR_RT_STREAM_CAPTURED);
    EXPECT(aclrtSynchronizeStream(stream), ACL_ERROR_RT_STREAM_CAPTURED);
    EXPECT(aclrtStreamQuery(stream, &(aclrtStreamStatus){0}), ACL_ERROR_RT_STREAM_CAPTURED);
    EXPECT(aclrtDestroyStream(stream), ACL_ERROR_RT_STREAM_CAPTURED);
    EXPECT(aclrtSynchronizeDevice(), ACL_ERROR_RT_STREAM_CAPTURED);
    EXPECT(aclmdlRIExecuteAsync(finished, stream), ACL_ERROR_RT_STREAM_CAPTURED);
    EXPECT(aclmdlRIExecuteAsync(model, idle), ACL_ERROR_RT_MODEL_CAPTURED);
    EXPECT(aclmdlRIDestroy(model), ACL_ERROR_RT_MODEL_CAPTURED);
    EXPECT(aclrtMemcpyAsync(device, 8, &model, 8, ACL_MEMCPY_HOST_TO_DEVICE, stream), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtRecordEvent(plain, stream), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    EXPECT(aclrtStreamWaitEvent(stream, outside), ACL_ERROR_RT_CAPTURE_DEPENDENCY);
    OK(aclrtRecordEvent(inside, stream));
    EXPECT(aclrtSynchronizeEvent(inside), ACL_ERROR_RT_EVENT_CAPTURED);
    EXPECT(aclrtQueryEventStatus(inside, &(aclrtEventRecordedStatus){0}), ACL_ERROR_RT_EVENT_CAPTURED);
    EXPECT(aclrtEventElapsedTime(&(float){0}, inside, inside), ACL_ERROR_RT_EVENT_CAPTURED);
    EXPECT(aclrtStreamWaitEvent(NULL, inside), ACL_ERROR_RT_STREAM_CAPTURE_IMPLICIT);
    OK(aclrtFree(device_bytes(8)));
    EXPECT(capture_status(stream), ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE);

    aclrtStream rival = begin_capture(RELAXED);
    EXPECT(aclrtStreamWaitEvent(rival, inside), ACL_ERROR_STREAM_CAPTURE_CONFLICT);
    EXPECT(capture_status(rival), ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED);
    EXPECT(aclrtMemsetAsync(device, 8, 0, 8, rival), ACL_ERROR_RT_STREAM_CAPTURE_INVALIDATED);
    expect_discarded(rival, ACL_ERROR_RT_STREAM_CAPTURE_INVALIDATED);
    replay(end_capture(stream), rival);
    OK(aclrtSynchronizeEvent(inside));
}

static void every_stream_must_join_back(void) {
    aclrtStream second = new_stream(), origin = new_stream();
    uint32_t before = available_streams();
    OK(aclmdlRICaptureBegin(origin, GLOBAL));
    order(origin, second);
    order(second, origin);
    OK(aclrtMemsetAsync(device, 8, 0, 8, second));
    expect_discarded(origin, ACL_ERROR_RT_STREAM_UNJOINED);
    EXPECT(capture_status(second), ACL_MODEL_RI_CAPTURE_STATUS_NONE);
    EXPECT(available_streams(), before);
}

int main(void) {
    OK(aclrtSetDevice(0));
    device = device_bytes(8);
    idle = new_stream();
    modes();
    refusals_leave_it_active();
    every_stream_must_join_back();
    return 0;
}
