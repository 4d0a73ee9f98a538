/* A program may tear down in any order, stop halfway, and exit with work in flight. */
#include "check.h"

enum { STEPS = 5, ORDERS = 120 };

static int order, steps_taken;

static void tear_down(void) {
    aclrtContext context = NULL;
    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
    OK(aclrtCreateContext(&context, 0));
    aclrtStream stream = new_stream();
    void *block = device_bytes(1 << 18);
    for (int task = 0; task < 20; task++) {
        OK(aclrtMemsetAsync(block, 1 << 18, task, 1 << 18, stream));
    }
    int left[STEPS] = {0, 1, 2, 3, 4}, choice = order;
    bool has_context = true, has_device = true;
    for (int count = STEPS; count > STEPS - steps_taken; choice /= count--) {
        int step = left[choice % count];
        left[choice % count] = left[count - 1];
        if (step == 0) {
            EXPECT(aclrtFree(block), has_context || has_device ? ACL_SUCCESS : ACL_ERROR_RT_PARAM_INVALID);
        } else if (step == 1) {
            EXPECT(aclrtDestroyStream(stream), has_context ? ACL_SUCCESS : ACL_ERROR_RT_CONTEXT_NULL);
        } else if (step == 2) {
            OK(aclrtDestroyContext(context));
            has_context = false;
        } else if (step == 3) {
            OK(aclrtResetDevice(0));
            has_device = false;
        } else {
            OK(aclFinalize());
        }
    }
}

static void leave_a_stream_stuck(void) {
    OK(aclrtSetDevice(0));
    close_gate(new_stream());
    OK(aclFinalize());
}

int main(void) {
    for (order = 0; order < ORDERS; order++) {
        steps_taken = STEPS;
        in_fresh_process(tear_down);
        steps_taken = order % STEPS;
        in_fresh_process(tear_down);
    }
    in_fresh_process(leave_a_stream_stuck);
}
