/* Random programs of copies, events and synchronises. The checker's verdict must be that of a plain reachability
 * matrix, whatever order the streams happen to run in. */
#include "check.h"

enum { PROGRAMS = 60, STEPS = 60, STREAMS = 3, HOST = STREAMS, EVENTS = 2, BYTES = 512, FOUND = 86 };
typedef enum { FILL, COPY, HOST_READ, HOST_WRITE, RECORD, WAIT, SYNC_STREAM, SYNC_EVENT, KINDS } Kind;

typedef struct {
    size_t start, len;
} Part;

typedef struct {
    Kind kind;
    int stream, event;
    Part read, written;
    /* A bit for this step, and for each that comes before it. */
    uint64_t past;
} Step;

static Step steps[STEPS];

static bool overlap(Part one, Part other) {
    return one.len && other.len && one.start < other.start + other.len && other.start < one.start + one.len;
}

static bool races(int index) {
    const Step *step = &steps[index];
    for (const Step *earlier = steps; earlier < step; earlier++) {
        bool conflicts = overlap(step->written, earlier->written) || overlap(step->written, earlier->read) ||
                         overlap(step->read, earlier->written);
        if (conflicts && !(step->past >> (earlier - steps) & 1)) return true;
    }
    return false;
}

static Step random_step(void) {
    Step step = {.kind = rand() % KINDS, .stream = rand() % STREAMS, .event = rand() % EVENTS};
    size_t len = 1 + (size_t)rand() % 96;
    if (step.kind == COPY || step.kind == HOST_READ) step.read = (Part){(size_t)rand() % (BYTES - len), len};
    if (step.kind <= HOST_WRITE && step.kind != HOST_READ) step.written = (Part){(size_t)rand() % (BYTES - len), len};
    return step;
}

/* Returns whether the program has a race. It has at most one racing step, from `race_from` on. */
static bool generate(int race_from) {
    uint64_t latest[STREAMS + 1] = {0}, recorded[EVENTS] = {0};
    bool has_race = false;
    for (int index = 0; index < STEPS;) {
        Step *step = &steps[index];
        *step = random_step();
        bool is_queued = step->kind == FILL || step->kind == COPY || step->kind == RECORD || step->kind == WAIT;
        /* A wait for an event that was never recorded queues nothing. */
        if (overlap(step->read, step->written) || (step->kind == WAIT && !recorded[step->event])) continue;
        step->past = latest[HOST] | (uint64_t)1 << index;
        if (is_queued || step->kind == SYNC_STREAM) step->past |= latest[step->stream];
        if (step->kind == WAIT || step->kind == SYNC_EVENT) step->past |= recorded[step->event];
        if (races(index) && (has_race || index < race_from)) continue;
        has_race |= races(index++);
        latest[is_queued ? step->stream : HOST] = step->past;
        if (step->kind == RECORD) recorded[step->event] = step->past;
    }
    return has_race;
}

static void run(void) {
    aclrtStream streams[STREAMS];
    aclrtEvent events[EVENTS];
    unsigned char host[BYTES] = {0};
    OK(aclrtSetDevice(0));
    for (int i = 0; i < STREAMS; i++) streams[i] = new_stream();
    for (int i = 0; i < EVENTS; i++) OK(aclrtCreateEventExWithFlag(&events[i], ACL_EVENT_SYNC));
    unsigned char *block = device_bytes(BYTES);
    for (const Step *step = steps; step < steps + STEPS; step++) {
        void *from = block + step->read.start, *to = block + step->written.start, *stream = streams[step->stream];
        size_t len = step->written.len;
        switch (step->kind) {
            case FILL: OK(aclrtMemsetAsync(to, len, 1, len, stream)); break;
            case COPY: OK(aclrtMemcpyAsync(to, len, from, len, ACL_MEMCPY_DEFAULT, stream)); break;
            case HOST_READ: OK(aclrtMemcpy(host, BYTES, from, step->read.len, ACL_MEMCPY_DEFAULT)); break;
            case HOST_WRITE: OK(aclrtMemcpy(to, len, host, len, ACL_MEMCPY_DEFAULT)); break;
            case RECORD: OK(aclrtRecordEvent(events[step->event], stream)); break;
            case WAIT: OK(aclrtStreamWaitEvent(stream, events[step->event])); break;
            case SYNC_STREAM: OK(aclrtSynchronizeStream(stream)); break;
            default: OK(aclrtSynchronizeEvent(events[step->event]));
        }
    }
    OK(aclrtSynchronizeDevice());
}

int main(void) {
    OK(setenv("SOFTACL_CHECK", "1", 1));
    int racy = 0;
    for (unsigned seed = 0; seed < PROGRAMS; seed++) {
        srand(seed);
        bool has_race = generate(seed % 3 == 0 ? STEPS / 3 : STEPS);
        racy += has_race;
        pid_t child = fork();
        if (child == 0) {
            if (has_race) CHECK(freopen("/dev/null", "w", stderr) != NULL);
            run();
            _exit(0);
        }
        int status = -1;
        EXPECT(waitpid(child, &status, 0), child);
        if (status != (has_race ? FOUND << 8 : 0)) fprintf(stderr, "seed %u\n", seed);
        EXPECT(status, has_race ? FOUND << 8 : 0);
    }
    CHECK(racy >= PROGRAMS / 8);
    return 0;
}
