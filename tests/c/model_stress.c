/* 32 threads load, run, unload and destroy at once, often each other's models. Arguments: a seed and a step count. */
#include "models.h"
#include "queues.h"

#include <stdatomic.h>

enum { THREADS = 32, SLOTS = 6 };

static const char *const PATHS[] = {"affine.om", "affine_range.om", "affine_open.om", "affine_external.om"};
static _Atomic uint32_t slots[SLOTS];
static _Atomic int completed_runs;
static unsigned first_seed = 1, steps = 60;

/* The only way for a call to fail is that another thread has unloaded the model. */
static bool was_loaded(aclError result) {
    if (result != ACL_ERROR_GE_EXEC_MODEL_ID_INVALID) OK(result);
    return result == ACL_SUCCESS;
}

static void replace(size_t slot, uint32_t model) {
    uint32_t old = atomic_exchange(&slots[slot], model);
    if (old != 0) OK(aclmdlUnload(old));
}

static void run(uint32_t model, unsigned way, float first) {
    aclmdlDataset *input = floats(8, first), *output = way == 0 ? dataset_at(NULL, 0) : floats(8, 0);
    set_shape(input, 0, 2, 4);
    bool has_run;
    if (way == 0) {
        has_run = was_loaded(aclmdlExecute(model, input, output));
    } else if (way == 1) {
        aclrtStream stream = new_stream();
        has_run = was_loaded(aclmdlExecuteAsync(model, input, output, stream));
        was_loaded(aclmdlExecuteAsync(model, input, output, stream));
        OK(aclrtDestroyStream(stream));
    } else {
        /* Others may start, stop or unload the model at any point. */
        softaclModelStart(model, THREADS);
        aclError result = softaclModelSubmitAndWait(model, input, output);
        has_run = result != ACL_ERROR_GE_FAILURE && was_loaded(result);
        if (way == 3) was_loaded(softaclModelStop(model));
    }
    if (has_run) CHECK(holds(output, 0, 8, 4 * first + 1, 4));
    completed_runs += has_run;
    destroy_dataset(input);
    destroy_dataset(output);
}

static void feed_a_queue_model(bool waits) {
    uint32_t model, input = new_queue(2), output = new_queue(2);
    float values[8] = {2};
    OK(aclmdlLoadFromFileWithQ("affine.om", &model, &input, 1, &output, 1));
    OK(acltdtEnqueueData(input, values, sizeof values, NULL, 0, -1, 0));
    if (waits) OK(acltdtDequeueData(output, values, sizeof values, &(size_t){0}, NULL, 0, -1));
    EXPECT(values[0], waits ? 9 : 2);
    OK(aclmdlUnload(model));
    OK(acltdtDestroyQueue(input));
    OK(acltdtDestroyQueue(output));
}

static void *work(void *number) {
    unsigned seed = first_seed * THREADS + (unsigned)(size_t)number;
    aclrtContext context;
    OK(aclrtCreateContext(&context, 0));
    for (unsigned step = 0; step < steps; step++) {
        size_t slot = rand_r(&seed) % SLOTS;
        unsigned action = rand_r(&seed) % 12, choice = rand_r(&seed);
        if (action < 2) {
            replace(slot, load(PATHS[choice % COUNT(PATHS)]));
        } else if (action == 2) {
            feed_a_queue_model(choice % 2);
        } else if (action == 3) {
            aclmdlDesc *desc = aclmdlCreateDesc();
            if (was_loaded(aclmdlGetDesc(desc, slots[slot]))) OK(strcmp(aclmdlGetInputNameByIndex(desc, 0), "x"));
            OK(aclmdlDestroyDesc(desc));
            was_loaded(softaclModelSetPriority(slots[slot], choice % 8));
        } else if (action == 4) {
            OK(aclrtDestroyContext(context));
            OK(aclrtCreateContext(&context, 0));
        } else {
            run(slots[slot], choice % 4, (float)(choice % 1000));
        }
    }
    OK(aclrtDestroyContext(context));
    return NULL;
}

int main(int argc, char **argv) {
    if (argc == 3) first_seed = atoi(argv[1]), steps = atoi(argv[2]);
    start_in(MODELS_DIR);
    size_t before = free_memory();
    pthread_t threads[THREADS];
    for (size_t slot = 0; slot < SLOTS; slot++) replace(slot, load(PATHS[0]));
    for (size_t number = 0; number < THREADS; number++) threads[number] = start_thread(work, (void *)number);
    for (size_t number = 0; number < THREADS; number++) OK(pthread_join(threads[number], NULL));
    for (size_t slot = 0; slot < SLOTS; slot++) replace(slot, 0);
    CHECK(completed_runs > 0);
    EXPECT(free_memory(), before);
    OK(aclrtResetDevice(0));
    OK(aclFinalize());
}
