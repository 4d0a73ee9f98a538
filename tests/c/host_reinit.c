/* Repeated init and finalize leave no thread, stream or memory behind. */
#include "check.h"

#include <glob.h>

static size_t thread_count(void) {
    glob_t threads;
    OK(glob("/proc/self/task/*", 0, NULL, &threads));
    size_t count = threads.gl_pathc;
    globfree(&threads);
    return count;
}

static void count(void *calls) { ++*(int *)calls; }

int main(void) {
    int calls = 0;
    for (int round = 0; round < 200; round++) {
        size_t free_bytes = 0, total = 0;
        OK(aclInit(NULL));
        OK(aclrtSetDevice(round % 2));
        OK(aclrtGetMemInfo(ACL_HBM_MEM, &free_bytes, &total));
        EXPECT(free_bytes, total);
        EXPECT(thread_count() < 50, true);
        device_bytes(1000);
        OK(aclrtLaunchHostFunc(new_stream(), count, &calls));
        OK(aclrtResetDevice(round % 2));
        OK(aclFinalize());
        EXPECT(calls, round + 1);
    }
    /* The kernel may list a thread for a moment after it has been joined. */
    alarm(60);
    while (thread_count() > 1) {
        usleep(1000);
    }
}
