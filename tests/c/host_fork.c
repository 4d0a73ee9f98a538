/* A fork before first use gives a working child; after it, the child gets an error at once and the parent goes on. */
#include "check.h"

static void work(void) {
    OK(aclrtSetDevice(0));
    void *word = device_bytes(8);
    OK(aclrtValueWrite(word, 5, 0, NULL));
    OK(aclrtSynchronizeStream(NULL));
    EXPECT(read_word(word), 5);
}

static void be_refused(void) {
    EXPECT(aclrtSynchronizeStream(NULL), ACL_ERROR_RT_DEV_SETUP_ERROR);
    CHECK(message_has("forked"));
    EXPECT(aclrtSetDevice(0), ACL_ERROR_RT_DEV_SETUP_ERROR);
    EXPECT(aclFinalize(), ACL_ERROR_RT_DEV_SETUP_ERROR);
}

int main(void) {
    uint32_t count = 0;
    OK(aclrtGetDeviceCount(&count));
    in_fresh_process(work);
    work();
    void *gate = close_gate(NULL);
    in_fresh_process(be_refused);
    open_gate(gate);
    work();
}
