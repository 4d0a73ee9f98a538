/* What the tests of tile programs share: a program whose tasks form a seeded random graph. */
#ifndef SOFTACL_TESTS_TILES_H
#define SOFTACL_TESTS_TILES_H

#include "capture.h"

#include <softacl/launch.h>

/* Task i stores a mix of input[i] and the outputs of up to two other tasks, so any wrong order shows. */
typedef struct {
    softaclTaskId self, after[2];
} Mix;

static inline uint64_t *element(const softaclKernelCall *call, int tensor, softaclTaskId index) {
    return (uint64_t *)call->tensors[tensor].data + index;
}

static inline int mix(const softaclKernelCall *call) {
    const Mix *task = call->args;
    const uint64_t *input = softaclRead(call, element(call, 0, task->self), 8);
    uint64_t *output = softaclWrite(call, element(call, 1, task->self), 8);
    if (input == NULL || output == NULL) return 1;
    uint64_t value = *input;
    for (int i = 0; i < 2; i++) {
        if (task->after[i] == SOFTACL_NO_TASK) continue;
        const uint64_t *earlier = softaclRead(call, element(call, 1, task->after[i]), 8);
        if (earlier == NULL) return 1;
        value = value * 31 + *earlier;
    }
    *output = value;
    return 0;
}

/* With `is_reversed` every task depends on tasks that are added after it. */
static inline Mix mix_task(int64_t step, int64_t count, bool is_reversed) {
    Mix task = {is_reversed ? count - 1 - step : step, {SOFTACL_NO_TASK, SOFTACL_NO_TASK}};
    uint64_t hash = (uint64_t)(step + 1) * 0x9E3779B97F4A7C15u;
    int64_t sources[] = {step - 1 - (int64_t)(hash >> 61), step ? (int64_t)(hash >> 20) % step : -1};
    for (int i = 0; i < 2; i++) {
        if (sources[i] >= 0) task.after[i] = is_reversed ? count - 1 - sources[i] : sources[i];
    }
    return task;
}

static inline int mix_control(softaclTileControl *control, const softaclTensor *tensors, size_t count, const void *reversed) {
    CHECK(count == 2 && tensors[0].data == NULL);
    int64_t tasks = tensors[0].dims[0];
    for (int64_t id = 0; id < tasks; id++) {
        Mix task = mix_task(reversed ? tasks - 1 - id : id, tasks, reversed != NULL);
        if (softaclTileAddTask(control, 0, &task, sizeof task, task.after, 2) != id) return 1;
    }
    return 0;
}

static inline softaclTileProgram mix_program(bool is_reversed) {
    static const softaclKernel kernels[] = {SOFTACL_KERNEL(mix)};
    return (softaclTileProgram){.version = SOFTACL_TILE_VERSION, .name = "mixer", .control = mix_control,
                                .kernels = kernels, .kernelCount = 1, .attributes = is_reversed ? kernels : NULL};
}

static inline softaclTensor vector(void *data, uint32_t role, int64_t count) {
    return (softaclTensor){data, role, ACL_UINT64, ACL_FORMAT_ND, 1, {count}};
}

/* In pinned memory, which both sides can use. */
static inline void mix_tensors(softaclTensor tensors[2], int64_t count) {
    for (uint32_t role = 0; role < 2; role++) tensors[role] = vector(pinned_bytes(8 * count + 8), role, count);
    for (int64_t i = 0; i < count; i++) ((uint64_t *)tensors[0].data)[i] = i + 1;
}

/* Checks the output, then spoils it and changes the input for the next run. */
static inline void expect_mixed(const softaclTensor tensors[2], bool is_reversed) {
    uint64_t *input = tensors[0].data, *output = tensors[1].data;
    int64_t count = tensors[0].dims[0];
    for (int64_t step = 0; step < count; step++) {
        Mix task = mix_task(step, count, is_reversed);
        uint64_t value = input[task.self]++;
        for (int i = 0; i < 2; i++) value = task.after[i] < 0 ? value : value * 31 + output[task.after[i]];
        EXPECT(output[task.self], value);
    }
    memset(output, 0, 8 * count);
}

static inline uint64_t counter(softaclLaunchCounter which) {
    uint64_t value = 0;
    OK(softaclLaunchGetCounter(which, &value));
    return value;
}

static inline void with_one_and_three_threads(void (*body)(void)) {
    setenv("SOFTACL_THREADS", "1", 1);
    in_fresh_process(body);
    setenv("SOFTACL_THREADS", "3", 1);
    in_fresh_process(body);
}

#endif
