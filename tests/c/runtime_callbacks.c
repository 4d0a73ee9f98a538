/* Callbacks and host functions. */
#include "check.h"

#include <signal.h>

static pthread_t caller;
static int calls;

static void count(void *expected) {
    caller = pthread_self();
    EXPECT(calls++, (intptr_t)expected);
}

static void callbacks_run_in_process_report(void) {
    aclrtStream stream = new_stream();
    uint64_t self = (uint64_t)pthread_self();
    EXPECT(aclrtLaunchCallback(count, NULL, ACL_CALLBACK_BLOCK, stream), ACL_ERROR_RT_STREAM_NO_CB_REG);
    EXPECT(aclrtProcessReport(-1), ACL_ERROR_RT_THREAD_SUBSCRIBE);
    OK(aclrtSubscribeReport(self, stream));
    EXPECT(aclrtSubscribeReport(self, stream), ACL_ERROR_RT_STREAM_SUBSCRIBE);
    EXPECT(aclrtProcessReport(0), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclrtProcessReport(1), ACL_ERROR_RT_REPORT_TIMEOUT);
    EXPECT(aclrtLaunchCallback(NULL, NULL, ACL_CALLBACK_BLOCK, stream), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtLaunchCallback(count, NULL, (aclrtCallbackBlockType)2, stream), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclrtLaunchHostFunc(stream, count, NULL), ACL_ERROR_RT_STREAM_SUBSCRIBE);

    OK(aclrtLaunchCallback(count, (void *)0, ACL_CALLBACK_NO_BLOCK, stream));
    OK(aclrtSynchronizeStream(stream));
    OK(aclrtLaunchCallback(count, (void *)1, ACL_CALLBACK_BLOCK, stream));
    expect_held(stream);
    EXPECT(calls, 0);
    while (calls < 2) {
        OK(aclrtProcessReport(-1));
    }
    OK(aclrtSynchronizeStream(stream));
    CHECK(pthread_equal(caller, pthread_self()));

    OK(aclrtSetDevice(1));
    EXPECT(aclrtSubscribeReport(self, NULL), ACL_ERROR_RT_THREAD_SUBSCRIBE);
    OK(aclrtSetDevice(0));
    EXPECT(aclrtUnSubscribeReport(self + 1, stream), ACL_ERROR_RT_THREAD_SUBSCRIBE);
    OK(aclrtLaunchCallback(count, NULL, ACL_CALLBACK_BLOCK, stream));
    OK(aclrtUnSubscribeReport(self, stream));
    EXPECT(aclrtSynchronizeStream(stream), ACL_ERROR_RT_STREAM_NO_CB_REG);
    EXPECT(aclrtUnSubscribeReport(self, stream), ACL_ERROR_RT_STREAM_SUBSCRIBE);
}

static void misbehave(void *stream) {
    sigset_t blocked;
    OK(pthread_sigmask(SIG_BLOCK, NULL, &blocked));
    CHECK(sigismember(&blocked, SIGINT) && !sigismember(&blocked, SIGSEGV));
    EXPECT(aclrtSynchronizeStream(stream), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    EXPECT(aclrtDestroyStream(stream), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    EXPECT(aclrtResetDeviceForce(0), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    calls++;
}

static void host_functions_run_on_a_library_thread(void) {
    aclrtStream stream = new_stream();
    calls = 0;
    for (intptr_t index = 0; index < 100; index++) {
        OK(aclrtLaunchHostFunc(stream, count, (void *)index));
    }
    OK(aclrtLaunchHostFunc(stream, misbehave, stream));
    OK(aclrtSynchronizeStream(stream));
    CHECK(calls == 101 && !pthread_equal(caller, pthread_self()));
    EXPECT(aclrtSubscribeReport(1, stream), ACL_ERROR_RT_STREAM_SUBSCRIBE);
    EXPECT(aclrtLaunchCallback(count, NULL, ACL_CALLBACK_BLOCK, stream), ACL_ERROR_RT_STREAM_SUBSCRIBE);
}

static void host_functions_can_be_subscribed(void) {
    aclrtStream stream = new_stream();
    calls = 0;
    OK(aclrtSubscribeHostFunc((uint64_t)pthread_self(), stream));
    OK(aclrtLaunchHostFunc(stream, count, NULL));
    OK(aclrtProcessHostFunc(-1));
    CHECK(calls == 1 && pthread_equal(caller, pthread_self()));
    OK(aclrtDestroyStream(stream));
    EXPECT(aclrtProcessHostFunc(-1), ACL_ERROR_RT_THREAD_SUBSCRIBE);
}

int main(void) {
    OK(aclrtSetDevice(0));
    callbacks_run_in_process_report();
    host_functions_run_on_a_library_thread();
    host_functions_can_be_subscribed();
    OK(aclrtResetDeviceForce(0));
}
