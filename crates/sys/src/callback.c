/* Calls a program's callback, and comes back even if Python ends the thread inside it. callback.rs says why. */
#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>

typedef uintptr_t (*Callback)(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

struct Return {
    jmp_buf point;
    bool (*is_wanted)(void);
};

static void come_back(void *argument) {
    struct Return *way = argument;
    if (way->is_wanted()) {
        longjmp(way->point, 1);
    }
}

/* Gives 0 if the callback was cut short. */
__attribute__((visibility("hidden"))) uintptr_t softacl_call_back(Callback callback, const uintptr_t *words,
                                                                  bool (*survives_thread_exit)(void)) {
    volatile uintptr_t result = 0;
    struct Return way;
    way.is_wanted = survives_thread_exit;
    pthread_cleanup_push(come_back, &way);
    /* The jump lands before the pop, so the thread's list of clean-up handlers stays whole. */
    if (setjmp(way.point) == 0) {
        result = callback(words[0], words[1], words[2], words[3]);
    }
    pthread_cleanup_pop(0);
    return result;
}
