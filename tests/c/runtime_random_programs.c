/* Random programs of copies and fills on several streams, ordered by events, give what they give when run in turn. */
#include "check.h"

enum { PROGRAMS = 40, STEPS = 300, STREAMS = 4, BUFFERS = 6, BYTES = 2048 };

struct buffer {
    unsigned char *memory;
    unsigned char expected[BYTES];
    /* Recorded after each stream's last read, and after the last write. */
    aclrtEvent read[STREAMS], written;
};

static aclrtStream streams[STREAMS];
static struct buffer buffers[BUFFERS];
static unsigned seed;

static size_t below(size_t limit) { return (size_t)rand_r(&seed) % limit; }

static aclrtEvent recorded_event(void) {
    aclrtEvent event = NULL;
    OK(below(2) ? aclrtCreateEvent(&event) : aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC));
    OK(aclrtRecordEvent(event, streams[below(STREAMS)]));
    return event;
}

static void set_up(void) {
    OK(aclrtSetDevice(0));
    for (size_t index = 0; index < STREAMS; index++) {
        streams[index] = index == 0 ? NULL : new_stream();
    }
    for (size_t index = 0; index < BUFFERS; index++) {
        struct buffer *buffer = &buffers[index];
        /* Only one is on the host, since a stream cannot copy from host to host. */
        buffer->memory = index == 0 ? pinned_bytes(BYTES) : device_bytes(BYTES);
        memset(buffer->expected, 0, BYTES);
        buffer->written = recorded_event();
        for (size_t reader = 0; reader < STREAMS; reader++) {
            buffer->read[reader] = recorded_event();
        }
    }
}

static void pause_stream(void *unused) {
    (void)unused;
    usleep(100);
}

static void write_randomly(size_t target_index) {
    size_t chosen = below(STREAMS), size = 1 + below(BYTES), to = below(BYTES - size + 1);
    aclrtStream stream = streams[chosen];
    struct buffer *target = &buffers[target_index];
    if (below(20) == 0) {
        OK(aclrtLaunchHostFunc(stream, pause_stream, NULL));
    }
    OK(aclrtStreamWaitEvent(stream, target->written));
    for (size_t reader = 0; reader < STREAMS; reader++) {
        OK(aclrtStreamWaitEvent(stream, target->read[reader]));
    }
    if (below(3) == 0) {
        int value = (int)below(256);
        OK(aclrtMemsetAsync(target->memory + to, size, value, size, stream));
        memset(target->expected + to, value, size);
    } else {
        struct buffer *source = &buffers[(target_index + 1 + below(BUFFERS - 1)) % BUFFERS];
        size_t from = below(BYTES - size + 1);
        OK(aclrtStreamWaitEvent(stream, source->written));
        OK(aclrtMemcpyAsync(target->memory + to, size, source->memory + from, size, ACL_MEMCPY_DEFAULT, stream));
        OK(aclrtRecordEvent(source->read[chosen], stream));
        memcpy(target->expected + to, source->expected + from, size);
    }
    OK(aclrtRecordEvent(target->written, stream));
}

static void compare(const struct buffer *buffer) {
    unsigned char actual[BYTES];
    OK(aclrtSynchronizeEvent(buffer->written));
    OK(aclrtMemcpy(actual, BYTES, buffer->memory, BYTES, ACL_MEMCPY_DEFAULT));
    EXPECT(memcmp(actual, buffer->expected, BYTES), 0);
}

int main(void) {
    for (unsigned program = 0; program < PROGRAMS; program++) {
        fprintf(stderr, "seed %u\n", program);
        seed = program;
        set_up();
        for (int step = 0; step < STEPS; step++) {
            write_randomly(below(BUFFERS));
            if (below(40) == 0) {
                compare(&buffers[below(BUFFERS)]);
            }
        }
        for (size_t index = 0; index < BUFFERS; index++) {
            compare(&buffers[index]);
        }
        OK(aclrtSynchronizeDevice());
        OK(aclrtResetDevice(0));
        OK(aclrtFreeHost(buffers[0].memory));
    }
}
