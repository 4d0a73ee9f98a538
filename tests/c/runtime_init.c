/* Init, finalize and the configuration file. */
#include "check.h"

static aclError init_with(const char *text) {
    char path[] = "config-XXXXXX";
    int file = mkstemp(path);
    EXPECT(write(file, text, strlen(text)), strlen(text));
    close(file);
    aclError result = aclInit(path);
    unlink(path);
    return result;
}

static void counts_inits(void) {
    uint64_t left = 9;
    EXPECT(aclFinalizeReference(&left), ACL_ERROR_REPEAT_FINALIZE);
    EXPECT(left, 0);
    OK(aclFinalize());
    EXPECT(aclFinalize(), ACL_ERROR_REPEAT_FINALIZE);
    OK(aclInit(""));
    EXPECT(aclInit("/never/read"), ACL_ERROR_REPEAT_INITIALIZE);
    OK(aclFinalizeReference(&left));
    EXPECT(left, 1);
    OK(aclFinalizeReference(NULL));
    EXPECT(aclFinalize(), ACL_ERROR_REPEAT_FINALIZE);
    EXPECT(init_with("{\"err_msg_mode\": \"1\"}"), ACL_ERROR_INVALID_PARAM);
    OK(init_with(""));
}

static void refuses_bad_files(void) {
    const struct {
        const char *text;
        aclError code;
    } cases[] = {
        {"{", ACL_ERROR_PARSE_FILE},
        {"{\"a\": [[[[[[[[[[[]]]]]]]]]]]}", ACL_ERROR_PARSE_FILE},
        {"{\"err_msg_mode\": 1}", ACL_ERROR_INVALID_PARAM},
        {"{\"defaultDevice\": {\"default_device\": \"01\"}}", ACL_ERROR_FAILURE},
        {"{\"defaultDevice\": {\"default_device\": \"7\"}}", ACL_ERROR_RT_INVALID_DEVICEID},
        {"{\"StackSize\": {\"aicore_stack_size\": \"big\"}}", ACL_ERROR_FAILURE},
        {"{\"simt_printf_fifo_size\": 0}", ACL_ERROR_FAILURE},
        {"{\"acl_graph\": {\"event_mode\": \"2\"}}", ACL_ERROR_INVALID_PARAM},
        {"{\"profiler\": {\"switch\": \"maybe\"}}", ACL_ERROR_INVALID_PARAM},
        {"{\"dump\": {\"dump_list\": [{}]}}", ACL_ERROR_INVALID_DUMP_CONFIG},
        {"{\"dump\": {\"dump_path\": \".\", \"dump_mode\": \"some\"}}", ACL_ERROR_INVALID_DUMP_CONFIG},
        {"{\"dump\": {\"dump_scene\": \"lite_exception\", \"dump_op_switch\": \"on\"}}", ACL_ERROR_INVALID_DUMP_CONFIG},
    };
    for (size_t index = 0; index < COUNT(cases); index++) {
        EXPECT(init_with(cases[index].text), cases[index].code);
    }
    EXPECT(aclInit("/no/such/file.json"), ACL_ERROR_INVALID_FILE);
    EXPECT(aclInit("."), ACL_ERROR_INVALID_FILE);
    OK(init_with("{\"unknown\": [[[[[[[[[[]]]]]]]]]], \"dump\": {}}"));
}

static void *allocate_without_setting(void *unused) {
    OK(aclrtFree(device_bytes(8)));
    return unused;
}

static void default_device_serves_new_threads(void) {
    OK(init_with("\xef\xbb\xbf{\r\n\t\"defaultDevice\": {\"default_device\": \"1\"}\r\n}\r\n"));
    int32_t value = -1;
    OK(aclrtGetDevice(&value));
    EXPECT(value, 1);
    OK(aclrtGetPrimaryCtxState(1, NULL, &value));
    EXPECT(value, 0);
    pthread_join(start_thread(allocate_without_setting, NULL), NULL);
    OK(aclrtGetPrimaryCtxState(1, NULL, &value));
    EXPECT(value, 1);
    OK(aclFinalize());
    EXPECT(aclrtGetDevice(&value), ACL_ERROR_RT_CONTEXT_NULL);
}

static void *fail(void *unused) {
    EXPECT(aclrtSetDevice(99), ACL_ERROR_RT_INVALID_DEVICEID);
    return unused;
}

static void messages_can_be_shared(void) {
    OK(init_with("{\"err_msg_mode\": \"1\"}"));
    pthread_join(start_thread(fail, NULL), NULL);
    CHECK(message_has("no device 99"));
}

static aclError count_bytes(const char *text, size_t length, void *total) {
    EXPECT(strlen(text), length);
    *(size_t *)total += length;
    return ACL_SUCCESS;
}

static aclError refuse(void *unused) {
    (void)unused;
    return 42;
}

static void calls_hooks(void) {
    size_t early = 0, late = 0;
    OK(aclInitCallbackRegister(ACL_REG_TYPE_OTHER, count_bytes, &early));
    OK(aclFinalizeCallbackRegister(ACL_REG_TYPE_OTHER, refuse, NULL));
    OK(init_with("{ }"));
    OK(aclInitCallbackRegister(ACL_REG_TYPE_ACL_MODEL, count_bytes, &late));
    CHECK(early == 3 && late == 3);
    EXPECT(aclFinalize(), 42);
}

int main(void) {
    in_fresh_process(counts_inits);
    in_fresh_process(refuses_bad_files);
    in_fresh_process(default_device_serves_new_threads);
    in_fresh_process(messages_can_be_shared);
    in_fresh_process(calls_hooks);
}
