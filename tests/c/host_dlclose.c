/* The library may be closed while a stream's thread is at work, and opened again. */
#include "check.h"

#include <dlfcn.h>
#include <semaphore.h>

#define CALL(library, name) ((__typeof__(name) *)dlsym(library, #name))

static sem_t closed, finished;

static void outlive_the_handle(void *unused) {
    (void)unused;
    sem_wait(&closed);
}

static void finish(void *unused) {
    (void)unused;
    sem_post(&finished);
}

int main(void) {
    sem_init(&closed, 0, 0);
    sem_init(&finished, 0, 0);
    for (int round = 0; round < 3; round++) {
        void *library = dlopen(ASCENDCL_PATH, RTLD_NOW | RTLD_LOCAL);
        CHECK(library != NULL);
        EXPECT(CALL(library, aclInit)(NULL), round == 0 ? ACL_SUCCESS : ACL_ERROR_REPEAT_INITIALIZE);
        OK(CALL(library, aclrtSetDevice)(0));
        OK(CALL(library, aclrtLaunchHostFunc)(NULL, outlive_the_handle, NULL));
        OK(CALL(library, aclrtLaunchHostFunc)(NULL, finish, NULL));
        OK(dlclose(library));
        sem_post(&closed);
        sem_wait(&finished);
    }
}
