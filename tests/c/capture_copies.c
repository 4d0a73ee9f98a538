/* Long rows of small copies and fills, which a replay runs without its usual checks between tasks. */
#include "capture.h"

enum { BLOCKS = 20, BLOCK_BYTES = 16 << 10, TASKS = 1500 };

static size_t below(size_t limit) { return (size_t)rand() % limit; }

/* The same seeded tasks: given to the stream if there is one, else done by the C library. */
static void shuffle(unsigned char *blocks[BLOCKS], aclrtStream stream) {
    srand(7);
    for (int task = 0; task < TASKS; task++) {
        size_t size = 1 + below(task % 400 ? 100 : BLOCK_BYTES / 2), to = below(BLOCKS), from = (to + 1 + below(3)) % BLOCKS;
        unsigned char *target = blocks[to] + below(BLOCK_BYTES - 2 * size), *source = blocks[from] + below(BLOCK_BYTES - size);
        switch (below(3)) {
        case 0:
            if (stream) OK(aclrtMemsetAsync(target, size, task % 256, size, stream));
            else memset(target, task % 256, size);
            break;
        case 1:
            if (stream) OK(aclrtMemcpyAsync(target, size, source, size, ACL_MEMCPY_DEVICE_TO_DEVICE, stream));
            else memcpy(target, source, size);
            break;
        default:
            if (stream) OK(aclrtMemcpy2dAsync(target, 2, source, 1, 1, size, ACL_MEMCPY_DEVICE_TO_DEVICE, stream));
            else for (size_t row = 0; row < size; row++) target[2 * row] = source[row];
        }
    }
}

static void results_match_the_c_library(void) {
    static unsigned char expected[BLOCKS][BLOCK_BYTES], found[BLOCK_BYTES];
    unsigned char *on_device[BLOCKS], *on_host[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) on_device[i] = device_bytes(BLOCK_BYTES), on_host[i] = expected[i];
    aclrtStream stream = begin_capture(GLOBAL);
    shuffle(on_device, stream);
    aclmdlRI model = end_capture(stream);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < BLOCKS; i++) {
            for (int j = 0; j < BLOCK_BYTES; j++) expected[i][j] = rand();
            OK(aclrtMemcpy(on_device[i], BLOCK_BYTES, expected[i], BLOCK_BYTES, ACL_MEMCPY_HOST_TO_DEVICE));
        }
        replay(model, stream);
        shuffle(on_host, NULL);
        for (int i = 0; i < BLOCKS; i++) {
            OK(aclrtMemcpy(found, BLOCK_BYTES, on_device[i], BLOCK_BYTES, ACL_MEMCPY_DEVICE_TO_HOST));
            OK(memcmp(found, expected[i], BLOCK_BYTES));
        }
    }
}

static void an_overrun_stops_the_row_at_its_task(void) {
    unsigned char *words = device_bytes(16);
    aclrtStream stream = begin_capture(GLOBAL);
    OK(aclrtMemsetAsync(words, 1, 5, 1, stream));
    OK(aclrtMemsetAsync(words + 8, 1024, 6, 1024, stream));
    OK(aclrtMemsetAsync(words + 8, 1, 7, 1, stream));
    OK(aclmdlRIExecuteAsync(end_capture(stream), stream));
    EXPECT(aclrtSynchronizeStream(stream), ACL_ERROR_RT_SYS_DMA);
    CHECK(message_has("task 2 (memset)"));
    CHECK(read_word(words) == 5 && read_word(words + 8) == 0);
}

static void free_block(void *block) { OK(aclrtFree(block)); }

static void a_free_within_a_replay_is_noticed(void) {
    void *block = device_bytes(8);
    aclrtStream stream = begin_capture(GLOBAL);
    OK(aclrtMemsetAsync(block, 8, 1, 8, stream));
    OK(aclrtLaunchHostFunc(stream, free_block, block));
    OK(aclrtMemsetAsync(block, 8, 2, 8, stream));
    OK(aclmdlRIExecuteAsync(end_capture(stream), stream));
    EXPECT(aclrtSynchronizeStream(stream), ACL_ERROR_RT_SYS_DMA);
    CHECK(message_has("task 3 (memset)"));
}

static void a_row_wakes_value_waits(void) {
    aclrtStream waiter = new_stream();
    void *gate = close_gate(waiter), *answer = device_bytes(8);
    OK(aclrtValueWrite(answer, 1, 0, waiter));
    expect_held(waiter);
    aclrtStream stream = begin_capture(GLOBAL);
    OK(aclrtMemsetAsync(gate, 1, 1, 1, stream));
    OK(aclrtValueWait(answer, 1, ACL_STREAM_WAIT_VALUE_EQ, stream));
    replay(end_capture(stream), stream);
}

int main(void) {
    OK(aclrtSetDevice(0));
    results_match_the_c_library();
    an_overrun_stops_the_row_at_its_task();
    a_free_within_a_replay_is_noticed();
    a_row_wakes_value_waits();
    return 0;
}
