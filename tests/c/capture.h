/* What the tests of capture, kernels and tile programs share. */
#ifndef SOFTACL_TESTS_CAPTURE_H
#define SOFTACL_TESTS_CAPTURE_H

#include "check.h"

#define GLOBAL ACL_MODEL_RI_CAPTURE_MODE_GLOBAL
#define THREAD_LOCAL ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL
#define RELAXED ACL_MODEL_RI_CAPTURE_MODE_RELAXED

static inline aclrtStream begin_capture(aclmdlRICaptureMode mode) {
    aclrtStream stream = new_stream();
    OK(aclmdlRICaptureBegin(stream, mode));
    return stream;
}

static inline aclmdlRI end_capture(aclrtStream stream) {
    aclmdlRI model = NULL;
    OK(aclmdlRICaptureEnd(stream, &model));
    return model;
}

static inline void expect_discarded(aclrtStream stream, aclError code) {
    aclmdlRI model = &model;
    EXPECT(aclmdlRICaptureEnd(stream, &model), code);
    CHECK(model == NULL);
}

static inline aclmdlRICaptureStatus capture_status(aclrtStream stream) {
    aclmdlRICaptureStatus status;
    OK(aclmdlRICaptureGetInfo(stream, &status, NULL));
    return status;
}

static inline void replay(aclmdlRI model, aclrtStream stream) {
    OK(aclmdlRIExecuteAsync(model, stream));
    OK(aclrtSynchronizeStream(stream));
}

static inline aclrtEvent ex_event(void) {
    aclrtEvent event = NULL;
    OK(aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC));
    return event;
}

/* What `second` is given next comes after what `first` has been given. */
static inline void order(aclrtStream first, aclrtStream second) {
    aclrtEvent event = ex_event();
    OK(aclrtRecordEvent(event, first));
    OK(aclrtStreamWaitEvent(second, event));
    OK(aclrtDestroyEvent(event));
}

static inline void copy_word(void *target, const void *source, aclrtStream stream) {
    OK(aclrtMemcpyAsync(target, 8, source, 8, ACL_MEMCPY_DEFAULT, stream));
}

static inline void count_call(void *calls) { ++*(int *)calls; }

static inline uint32_t available_streams(void) {
    uint32_t count = 0;
    OK(aclrtGetStreamAvailableNum(&count));
    return count;
}

/* The text of a file, which is then removed. */
static inline char *take_file(const char *path) {
    FILE *file = fopen(path, "rb");
    CHECK(file != NULL);
    char *text = NULL;
    size_t room = 0;
    CHECK(getdelim(&text, &room, '\0', file) > 0);
    OK(fclose(file));
    OK(remove(path));
    return text;
}

static inline int occurrences(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)) != NULL; text++) count++;
    return count;
}

#endif
