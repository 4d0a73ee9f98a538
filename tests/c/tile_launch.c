/* Tile programs that succeed: order, early launch, caches and capture. */
#include "tiles.h"

static softaclTensor tensors[2];

static void any_graph_runs_in_order(void) {
    /* The largest exceeds what the scheduler takes in at once. */
    int64_t counts[] = {0, 1, 8, 9, 1000, 30000};
    for (size_t i = 0; i < COUNT(counts); i++) {
        for (int is_reversed = 0; is_reversed < 2; is_reversed++) {
            softaclTileProgram program = mix_program(is_reversed);
            mix_tensors(tensors, counts[i]);
            OK(softaclTileLaunch(&program, tensors, 2, NULL));
            OK(softaclLaunchSynchronize(NULL));
            expect_mixed(tensors, is_reversed);
        }
    }
}

/* Counts its runs in its own element. Now and then one is slow, and its core gives back the others that it took. */
static int count_run(const softaclKernelCall *call) {
    softaclTaskId self = *(const softaclTaskId *)call->args;
    uint64_t *runs = softaclUpdate(call, element(call, 1, self), 8);
    if (self % 97 == 0) usleep(100);
    return runs == NULL || ++*runs == 0;
}

static int unordered_control(softaclTileControl *control, const softaclTensor *given, size_t count, const void *unused) {
    (void)count, (void)unused;
    for (softaclTaskId id = 0; id < given[0].dims[0]; id++) softaclTileAddTask(control, 0, &id, sizeof id, NULL, 0);
    return 0;
}

static void quick_and_slow_tasks_run_once_each(void) {
    static const softaclKernel kernels[] = {SOFTACL_KERNEL(count_run)};
    softaclTileProgram program = mix_program(false);
    program.kernels = kernels;
    program.control = unordered_control;
    mix_tensors(tensors, 20000);
    OK(softaclTileLaunch(&program, tensors, 2, &(softaclLaunchConfig){.flags = SOFTACL_LAUNCH_SYNCHRONIZE}));
    for (int i = 0; i < 20000; i++) EXPECT(((uint64_t *)tensors[1].data)[i], 1);
}

static void only_control_starts_early(bool is_early_by_default) {
    softaclTileProgram program = mix_program(false);
    mix_tensors(tensors, 100);
    for (softaclEarlyLaunch mode = 0; mode <= SOFTACL_EARLY_LAUNCH_NEVER; mode++) {
        for (int is_captured = 0; is_captured < 2; is_captured++) {
            uint64_t runs = counter(SOFTACL_LAUNCH_CONTROL_RUNS);
            void *gate = device_bytes(8);
            softaclLaunchConfig config = {.stream = is_captured ? begin_capture(GLOBAL) : new_stream(), .earlyLaunch = mode};
            OK(aclrtValueWait(gate, 1, ACL_STREAM_WAIT_VALUE_EQ, config.stream));
            OK(softaclTileLaunch(&program, tensors, 2, &config));
            if (is_captured) OK(aclmdlRIExecuteAsync(end_capture(config.stream), config.stream));
            bool is_early_under_capture =
                mode == SOFTACL_EARLY_LAUNCH_DEFAULT ? is_early_by_default : mode != SOFTACL_EARLY_LAUNCH_NEVER;
            bool is_early = mode == SOFTACL_EARLY_LAUNCH_ALWAYS || (is_captured && is_early_under_capture);
            while (is_early && counter(SOFTACL_LAUNCH_CONTROL_RUNS) == runs) usleep(100);
            expect_held(config.stream);
            EXPECT(counter(SOFTACL_LAUNCH_CONTROL_RUNS), runs + is_early);
            EXPECT(*(uint64_t *)tensors[1].data, 0);
            open_gate(gate);
            OK(aclrtSynchronizeStream(config.stream));
            expect_mixed(tensors, false);
        }
    }
}

static void a_cache_replaces_control(void) {
    softaclTileProgram program = mix_program(false), other = mix_program(true);
    softaclTensor sets[6][2];
    for (int i = 0; i < 6; i++) mix_tensors(sets[i], 300);
    softaclLaunchConfig config = {.stream = new_stream(), .earlyLaunch = SOFTACL_EARLY_LAUNCH_ALWAYS};
    config.cache = softaclTileCreateCache(&program, sets[0], 2);
    uint64_t runs = counter(SOFTACL_LAUNCH_CONTROL_RUNS);
    EXPECT(softaclTileLaunch(&program, tensors, 2, &config), ACL_ERROR_INVALID_PARAM);
    EXPECT(softaclTileLaunch(&other, sets[0], 2, &config), ACL_ERROR_INVALID_PARAM);

    /* More launches are in flight than the ring has copies, and they outlive the cache's handle. */
    void *gate = close_gate(config.stream);
    for (int i = 0; i < 6; i++) OK(softaclTileLaunch(&program, sets[i], 2, &config));
    OK(aclmdlRICaptureBegin(config.stream, GLOBAL));
    for (int i = 0; i < 2; i++) OK(softaclTileLaunch(&program, sets[i], 2, &config));
    config.flags = SOFTACL_LAUNCH_SYNCHRONIZE;
    EXPECT(softaclTileLaunch(&program, sets[0], 2, &config), ACL_ERROR_RT_STREAM_CAPTURED);
    aclmdlRI model = end_capture(config.stream);
    OK(softaclTileDestroyCache(config.cache));
    OK(softaclTileDestroyCache(NULL));
    open_gate(gate);
    OK(softaclLaunchSynchronize(config.stream));
    for (int i = 0; i < 6; i++) expect_mixed(sets[i], false);
    for (int round = 0; round < 20; round++) {
        replay(model, config.stream);
        for (int i = 0; i < 2; i++) expect_mixed(sets[i], false);
    }
    OK(aclmdlRIDestroy(model));
    EXPECT(counter(SOFTACL_LAUNCH_CONTROL_RUNS), runs);
    EXPECT(counter(SOFTACL_LAUNCH_LIVE_BLOCKS), 0);
}

static size_t some_workspace(const softaclTensor *given, size_t count, const void *attributes) {
    return attributes == NULL ? count * given[0].dims[0] : 0;
}

static uint64_t registrations_in_three_launches(const softaclTileProgram *program, softaclTileOperator *kept) {
    uint64_t before = counter(SOFTACL_LAUNCH_REGISTRATIONS);
    softaclLaunchConfig config = {.flags = SOFTACL_LAUNCH_SYNCHRONIZE, .cachedOperator = kept};
    for (int i = 0; i < 3; i++) {
        OK(softaclTileLaunch(program, tensors, 2, &config));
        expect_mixed(tensors, false);
        EXPECT(counter(SOFTACL_LAUNCH_LIVE_BLOCKS), kept != NULL);
    }
    return counter(SOFTACL_LAUNCH_REGISTRATIONS) - before;
}

static void registration_is_cached(void) {
    softaclTileProgram program = mix_program(false);
    program.workspaceSize = some_workspace;
    EXPECT(registrations_in_three_launches(&program, NULL), 3);
    softaclTileOperator *kept = softaclTileCreateOperator();
    EXPECT(registrations_in_three_launches(&program, kept), 1);
    program.flags = SOFTACL_TILE_KEEP_PROGRAM;
    EXPECT(softaclTileLaunch(&program, tensors, 2, &(softaclLaunchConfig){.cachedOperator = kept}), ACL_ERROR_INVALID_PARAM);
    OK(softaclTileDestroyOperator(kept));
    EXPECT(registrations_in_three_launches(&program, NULL), 1);
}

static void run_once_copies_results_back(void) {
    uint64_t input[50], output[50], expected[50];
    softaclTileProgram program = mix_program(false);
    softaclTensor given[] = {vector(input, SOFTACL_TENSOR_INPUT, 50), vector(expected, SOFTACL_TENSOR_OUTPUT, 50)};
    for (int i = 0; i < 50; i++) input[i] = 3 * i + 1;
    OK(softaclTileRunOnce(&program, given, 2, NULL));
    /* With no outputs, the inputs come back. */
    given[1] = vector(memset(output, 0, sizeof output), SOFTACL_TENSOR_INPUT, 50);
    OK(softaclTileRunOnce(&program, given, 2, NULL));
    OK(memcmp(output, expected, sizeof output));
    expect_mixed(given, false);
    /* One buffer on both sides. */
    for (int i = 0; i < 50; i++) input[i]--;
    given[1] = vector(input, SOFTACL_TENSOR_OUTPUT, 50);
    OK(softaclTileRunOnce(&program, given, 2, NULL));
    OK(memcmp(input, expected, sizeof input));
    EXPECT(counter(SOFTACL_LAUNCH_LIVE_BLOCKS), 0);
}

/* Copies one element to the output, and then doubles it in the input. */
static int move_and_double(const softaclKernelCall *call) {
    softaclTaskId self = *(const softaclTaskId *)call->args;
    uint64_t *input = softaclUpdate(call, element(call, 0, self), 8), *output = softaclWrite(call, element(call, 1, self), 8);
    if (input == NULL || output == NULL) return 1;
    *output = *input;
    *input *= 2;
    return 0;
}

static void only_an_in_place_program_returns_its_inputs_beside_an_output(void) {
    static const softaclKernel kernels[] = {SOFTACL_KERNEL(move_and_double)};
    softaclTileProgram program = mix_program(false);
    program.kernels = kernels;
    program.control = unordered_control;
    for (int is_in_place = 0; is_in_place < 2; is_in_place++) {
        uint64_t input[20], output[20] = {0};
        softaclTensor given[] = {vector(input, SOFTACL_TENSOR_INPUT, 20), vector(output, SOFTACL_TENSOR_OUTPUT, 20)};
        for (int i = 0; i < 20; i++) input[i] = i + 1;
        program.flags = is_in_place ? SOFTACL_TILE_IN_PLACE : 0;
        OK(softaclTileRunOnce(&program, given, 2, NULL));
        for (int i = 0; i < 20; i++) {
            EXPECT(output[i], i + 1);
            EXPECT(input[i], is_in_place ? 2 * (i + 1) : i + 1);
        }
    }
}

static void *launch_many(void *context) {
    OK(aclrtSetCurrentContext(context));
    softaclTileProgram program = mix_program(true);
    softaclTensor own[2];
    mix_tensors(own, 20);
    for (int i = 0; i < 20; i++) {
        OK(softaclTileLaunch(&program, own, 2, &(softaclLaunchConfig){.flags = SOFTACL_LAUNCH_SYNCHRONIZE}));
        expect_mixed(own, true);
    }
    return NULL;
}

static void threads_have_their_own_streams_and_leak_none(void) {
    aclrtContext context;
    OK(aclrtGetCurrentContext(&context));
    uint32_t before = available_streams();
    for (int round = 0; round < 4; round++) {
        pthread_t threads[] = {start_thread(launch_many, context), start_thread(launch_many, context)};
        for (int i = 0; i < 2; i++) OK(pthread_join(threads[i], NULL));
    }
    CHECK(available_streams() >= before - 6);
    OK(aclrtResetDevice(0));
    OK(aclrtSetDevice(0));
    OK(aclrtGetCurrentContext(&context));
    launch_many(context);
}

static void everything(void) {
    OK(aclrtSetDevice(0));
    any_graph_runs_in_order();
    quick_and_slow_tasks_run_once_each();
    only_control_starts_early(true);
    a_cache_replaces_control();
    registration_is_cached();
    run_once_copies_results_back();
    only_an_in_place_program_returns_its_inputs_beside_an_output();
    threads_have_their_own_streams_and_leak_none();
}

static void a_950_starts_nothing_early_by_default(void) {
    setenv("SOFTACL_SOC", "Ascend950PR_9599", 1);
    OK(aclrtSetDevice(0));
    only_control_starts_early(false);
}

int main(void) {
    with_one_and_three_threads(everything);
    in_fresh_process(a_950_starts_nothing_early_by_default);
    return 0;
}
