// Static constructors and destructors may use the library, when thread-local state is already gone.
#include "check.h"

namespace {

struct Session {
    aclrtStream stream = nullptr;
    void *word = nullptr;

    Session() {
        OK(aclInit(nullptr));
        OK(aclrtSetDevice(0));
        stream = new_stream();
        word = device_bytes(8);
    }

    ~Session() {
        EXPECT(aclrtSetDevice(9), ACL_ERROR_RT_INVALID_DEVICEID);
        aclGetRecentErrMsg();
        OK(aclrtSynchronizeStream(stream));
        EXPECT(read_word(word), 1);
        OK(aclrtValueWrite(word, 2, 0, new_stream()));
        OK(aclrtSynchronizeDevice());
        EXPECT(read_word(word), 2);
        OK(aclrtDestroyStream(stream));
        OK(aclrtFree(word));
        OK(aclrtResetDevice(0));
        OK(aclFinalize());
        _exit(0);
    }
} session;

}  // namespace

int main() {
    EXPECT(aclrtSetDevice(9), ACL_ERROR_RT_INVALID_DEVICEID);
    CHECK(message_has("no device 9"));
    OK(aclrtValueWrite(session.word, 1, 0, session.stream));
    // The destructor turns this into a pass.
    return 1;
}
