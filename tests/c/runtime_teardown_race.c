/* Threads that work while their device is reset under them get errors, and nothing hangs, crashes or leaks. */
#include "check.h"

enum { THREADS = 8, ROUNDS = 150 };

static void tolerate(aclError result) {
    const aclError expected[] = {ACL_SUCCESS, ACL_ERROR_RT_CONTEXT_NULL, ACL_ERROR_RT_INVALID_HANDLE,
                                 ACL_ERROR_RT_CONTEXT_RELEASE_ERROR, ACL_ERROR_INVALID_PARAM,
                                 ACL_ERROR_RT_TASK_ABORT_STOP};
    for (size_t index = 0; index < COUNT(expected); index++) {
        if (result == expected[index]) {
            return;
        }
    }
    OK(result);
}

static void nothing(void *unused) { (void)unused; }

static void *work(void *argument) {
    unsigned seed = (unsigned)(uintptr_t)argument;
    for (int round = 0; round < ROUNDS; round++) {
        aclrtStream stream = NULL;
        aclrtEvent event = NULL;
        OK(aclrtSetDevice(0));
        tolerate(aclrtCreateStream(&stream));
        tolerate(aclrtCreateEventWithFlag(&event, ACL_EVENT_SYNC));
        tolerate(aclrtLaunchHostFunc(stream, nothing, NULL));
        tolerate(aclrtRecordEvent(event, stream));
        tolerate(aclrtSynchronizeEvent(event));
        tolerate(aclrtSynchronizeDevice());
        if (rand_r(&seed) % 2) {
            tolerate(aclrtDestroyStream(stream));
        }
        tolerate(rand_r(&seed) % 4 ? aclrtResetDevice(0) : aclrtResetDeviceForce(0));
    }
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    for (uintptr_t index = 0; index < THREADS; index++) {
        threads[index] = start_thread(work, (void *)index);
    }
    for (size_t index = 0; index < THREADS; index++) {
        pthread_join(threads[index], NULL);
    }
    tolerate(aclrtResetDeviceForce(0));
    OK(aclrtSetDevice(0));
    uint32_t streams = 0, events = 0;
    OK(aclrtGetStreamAvailableNum(&streams));
    OK(aclrtGetEventAvailNum(&events));
    EXPECT(streams, 1983);
    EXPECT(events, 65536);
}
