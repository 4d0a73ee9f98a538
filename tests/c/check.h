/* What the C tests share. Include it first. */
#ifndef SOFTACL_TESTS_CHECK_H
#define SOFTACL_TESTS_CHECK_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <acl/acl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) check_equal(!!(condition), 1, #condition, __FILE__, __LINE__)
#define EXPECT(call, expected) check_equal((long long)(call), (long long)(expected), #call, __FILE__, __LINE__)
#define OK(call) EXPECT(call, ACL_SUCCESS)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline void check_equal(long long actual, long long expected, const char *what, const char *file, int line) {
    if (actual != expected) {
        fprintf(stderr, "%s:%d: %s is %lld, expected %lld\n", file, line, what, actual, expected);
        _exit(1);
    }
}

/* Tests provoke errors, which should not pile up in the user's log folder. */
__attribute__((constructor)) static void silence_log(void) { setenv("ASCEND_GLOBAL_LOG_LEVEL", "4", 0); }

/* Whether the recent messages contain `text`. Reading clears them. */
static inline bool message_has(const char *text) {
    const char *message = aclGetRecentErrMsg();
    return message != NULL && strstr(message, text) != NULL;
}

/* Runs `body` in a child, which has a runtime of its own as long as this process has not used one. */
static inline void in_fresh_process(void (*body)(void)) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(120);
        body();
        exit(0);
    }
    int status = -1;
    EXPECT(waitpid(child, &status, 0), child);
    EXPECT(status, 0);
}

static inline pthread_t start_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, body, argument));
    return thread;
}

static inline aclrtStream new_stream(void) {
    aclrtStream stream = NULL;
    OK(aclrtCreateStream(&stream));
    return stream;
}

/* Zeroed. */
static inline unsigned char *device_bytes(size_t size) {
    void *block = NULL;
    OK(aclrtMalloc(&block, size, ACL_MEM_MALLOC_HUGE_FIRST));
    OK(aclrtMemset(block, size, 0, size));
    return (unsigned char *)block;
}

/* Zeroed. */
static inline unsigned char *pinned_bytes(size_t size) {
    void *block = NULL;
    OK(aclrtMallocHost(&block, size));
    return (unsigned char *)memset(block, 0, size);
}

static inline uint64_t read_word(const void *device) {
    uint64_t word = 0;
    OK(aclrtMemcpy(&word, sizeof word, device, sizeof word, ACL_MEMCPY_DEVICE_TO_HOST));
    return word;
}

static inline void write_word(void *device, uint64_t word) {
    OK(aclrtMemcpy(device, sizeof word, &word, sizeof word, ACL_MEMCPY_HOST_TO_DEVICE));
}

/* Holds the stream until `open_gate`, so that a test can look at queued work without racing it. */
static inline void *close_gate(aclrtStream stream) {
    void *gate = device_bytes(sizeof(uint64_t));
    OK(aclrtValueWait(gate, 1, ACL_STREAM_WAIT_VALUE_EQ, stream));
    return gate;
}

static inline void open_gate(void *gate) { write_word(gate, 1); }

static inline void expect_held(aclrtStream stream) {
    EXPECT(aclrtSynchronizeStreamWithTimeout(stream, 20), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
}

/* Queues a task that fails with ACL_ERROR_RT_SYS_DMA. */
static inline void queue_failure(aclrtStream stream) { OK(aclrtMemsetAsync(device_bytes(32), 4096, 0, 4096, stream)); }

#endif
