/* Each thread's current context, and what a teardown takes with it. */
#include "check.h"

static aclrtContext current(void) {
    aclrtContext context = NULL;
    return aclrtGetCurrentContext(&context) == ACL_SUCCESS ? context : NULL;
}

static void *adopt(void *context) {
    void *block = NULL;
    EXPECT(aclrtMalloc(&block, 8, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_RT_CONTEXT_NULL);
    EXPECT(aclrtMalloc(&block, 0, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclrtSynchronizeStream(NULL), ACL_ERROR_RT_CONTEXT_NULL);
    OK(aclrtSetCurrentContext(context));
    OK(aclrtSynchronizeStream(NULL));
    return NULL;
}

static void sets_are_counted(void) {
    OK(aclrtSetDevice(0));
    aclrtContext first = current();
    OK(aclrtSetDevice(0));
    pthread_join(start_thread(adopt, first), NULL);
    EXPECT(aclrtDestroyContext(first), ACL_ERROR_RT_CONTEXT_NULL);
    aclrtStream stream = new_stream();
    void *block = device_bytes(8);
    unsigned char *pinned = pinned_bytes(8);
    OK(aclrtResetDevice(0));
    OK(aclrtMemsetAsync(pinned, 8, 5, 8, stream));
    OK(aclrtResetDevice(0));
    EXPECT(pinned[7], 5);
    CHECK(current() == NULL);
    EXPECT(aclrtResetDevice(0), ACL_ERROR_RT_CONTEXT_RELEASE_ERROR);
    OK(aclrtSetDevice(0));
    EXPECT(aclrtSetCurrentContext(first), ACL_ERROR_RT_CONTEXT_NULL);
    EXPECT(aclrtSynchronizeStream(stream), ACL_ERROR_RT_INVALID_HANDLE);
    EXPECT(aclrtFree(block), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtFreeHost(pinned));
}

static void explicit_contexts_share_memory_but_not_streams(void) {
    OK(aclrtSetDevice(0));
    aclrtStream stream = new_stream();
    void *block = device_bytes(8);
    aclrtContext context = NULL;
    int64_t option = 0;
    OK(aclrtCtxSetSysParamOpt(ACL_OPT_DETERMINISTIC, 1));
    OK(aclrtCreateContext(&context, 0));
    CHECK(current() == context);
    EXPECT(aclrtCtxGetSysParamOpt(ACL_OPT_DETERMINISTIC, &option), ACL_ERROR_RT_SYSPARAMOPT_NOT_SET);
    EXPECT(aclrtMemsetAsync(block, 8, 0, 8, stream), ACL_ERROR_RT_STREAM_CONTEXT);
    EXPECT(aclrtDestroyStream(stream), ACL_ERROR_RT_STREAM_CONTEXT);
    OK(aclrtSynchronizeStream(stream));
    OK(aclrtResetDevice(0));
    write_word(block, 3);
    OK(aclrtDestroyContext(context));
    CHECK(current() == NULL);
    EXPECT(aclrtDestroyContext(context), ACL_ERROR_RT_CONTEXT_NULL);
    EXPECT(aclrtSetCurrentContext(NULL), ACL_ERROR_INVALID_PARAM);
}

static void forced_reset_ends_a_stuck_stream(void) {
    OK(aclrtSetDevice(0));
    OK(aclrtSetDevice(0));
    close_gate(new_stream());
    OK(aclrtResetDeviceForce(0));
    EXPECT(aclrtResetDeviceForce(0), ACL_ERROR_RT_CONTEXT_RELEASE_ERROR);
}

static void on_device(int32_t device, aclrtDeviceState state, void *history) {
    EXPECT(device, 1);
    strncat((char *)history, &"sSrR"[state], 1);
}

static void on_stream(aclrtStream stream, aclrtStreamState state, void *history) {
    uint32_t flags = 0;
    OK(aclrtStreamGetFlags(stream, &flags));
    strcat((char *)history, state == ACL_RT_STREAM_STATE_CREATE_POST ? "+" : "-");
}

static void state_callbacks_see_default_streams(void) {
    char history[32] = "";
    OK(aclrtRegDeviceStateCallback("test", on_device, history));
    OK(aclrtRegStreamStateCallback("test", on_stream, history));
    OK(aclrtSetDevice(1));
    new_stream();
    OK(aclrtResetDevice(1));
    OK(aclrtRegDeviceStateCallback("test", NULL, NULL));
    OK(aclrtSetDevice(1));
    CHECK(strcmp(history, "s+S+r--R+") == 0);
}

int main(void) {
    in_fresh_process(sets_are_counted);
    in_fresh_process(explicit_contexts_share_memory_but_not_streams);
    in_fresh_process(forced_reset_ends_a_stuck_stream);
    in_fresh_process(state_callbacks_see_default_streams);
}
