/* Kernels for the tests of launches. */
#define _GNU_SOURCE
#include <softacl/kernel.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    uint64_t *target;
    uint32_t factor SOFTACL_PARAM;
    const uint64_t *addend;
} Scale;

/* target[block] = block * factor + *addend */
static int scale(const softaclKernelCall *call) {
    const Scale *args = call->args;
    const uint64_t *addend = softaclRead(call, args->addend, 8);
    uint64_t *target = softaclWrite(call, args->target + call->blockIndex, 8);
    if (addend == NULL || target == NULL) return 1;
    *target = call->blockIndex * args->factor + *addend;
    return 0;
}

/* Copies its arguments to where the first points. */
static int echo(const softaclKernelCall *call) {
    void *target = softaclWrite(call, *(void *const *)call->args, call->argsSize);
    return target == NULL || memcpy(target, call->args, call->argsSize) == NULL;
}

static int fail(const softaclKernelCall *call) {
    return call->blockIndex == 2 ? softaclFail(call, *(const int *)call->args, "no such tiling") : 0;
}

static int spin(const softaclKernelCall *call) {
    while (softaclRead(call, *(void *const *)call->args, 8) != NULL) usleep(10);
    return 0;
}

/* Records the most blocks that have run at once. */
static int crowd(const softaclKernelCall *call) {
    static atomic_ullong running;
    atomic_ullong *most = softaclUpdate(call, *(void *const *)call->args, 8);
    if (most == NULL) return 1;
    unsigned long long now = ++running;
    if (now > *most) *most = now;
    usleep(500);
    running--;
    return 0;
}

/* Each block takes its neighbour's word, three times over. The block that the second argument names leaves early. */
static int rotate(const softaclKernelCall *call) {
    uint64_t *words = softaclUpdate(call, *(void *const *)call->args, 8 * call->blockCount);
    if (words == NULL || call->blockIndex == ((const uint64_t *)call->args)[1]) return 0;
    for (int round = 0; round < 3; round++) {
        uint64_t next = words[(call->blockIndex + 1) % call->blockCount];
        if (softaclSyncAll(call)) return 1;
        words[call->blockIndex] = next;
        if (softaclSyncAll(call)) return 1;
    }
    return 0;
}

static const uint32_t scale_sizes[] = {8, 4, 8};

SOFTACL_KERNEL_LIBRARY({"scale", scale, SOFTACL_CORE_VECTOR, 3, scale_sizes}, SOFTACL_KERNEL(echo),
                       SOFTACL_KERNEL(fail), SOFTACL_KERNEL(spin), SOFTACL_KERNEL(crowd), SOFTACL_KERNEL(rotate))
