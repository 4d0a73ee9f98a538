/* Tile programs that fail, and the tools that show why. */
#include "tiles.h"

typedef enum { CYCLE, SELF, MISSING, BAD_KERNEL, CONTROL_FAILS, TASK_FAILS, OVERRUN, ENDLESS, NO_FLAW } Flaw;

static int idle(const softaclKernelCall *call) { return call->argsSize; }

static int broken(const softaclKernelCall *call) { return softaclFail(call, 7, "not positive definite"); }

static int overrun(const softaclKernelCall *call) {
    void *bytes = softaclWrite(call, call->workspace, call->workspaceSize + 1);
    return bytes == NULL || memset(bytes, 1, call->workspaceSize + 1) == NULL;
}

static int flawed_control(softaclTileControl *control, const softaclTensor *tensors, size_t count, const void *given) {
    Flaw flaw = *(const Flaw *)given;
    (void)tensors, (void)count;
    for (softaclTaskId id = 0; id < 40 || flaw == TASK_FAILS || flaw == ENDLESS; id++) {
        softaclTaskId after = id - 1;
        uint32_t kernel = 0;
        if (id == 20) {
            if (flaw == CONTROL_FAILS) return 5;
            after = flaw == CYCLE ? 22 : flaw == SELF ? 20 : flaw == MISSING ? 99 : after;
            kernel = flaw == TASK_FAILS ? 1 : flaw == OVERRUN ? 2 : flaw == BAD_KERNEL ? 3 : 0;
        }
        if (softaclTileAddTask(control, kernel, NULL, 0, &after, 1) == SOFTACL_NO_TASK) break;
    }
    return 0;
}

static size_t hundred_bytes(const softaclTensor *tensors, size_t count, const void *attributes) {
    (void)tensors, (void)count, (void)attributes;
    return 100;
}

static softaclTileProgram flawed(const Flaw *flaw) {
    static const softaclKernel kernels[] = {SOFTACL_KERNEL(idle), SOFTACL_KERNEL(broken), SOFTACL_KERNEL(overrun)};
    return (softaclTileProgram){SOFTACL_TILE_VERSION, 0, "flawed", flawed_control, kernels, 3, hundred_bytes, flaw, 0};
}

static int exceptions;
static void count_exception(aclrtExceptionInfo *info) { exceptions += info != NULL; }

/* Launched, then replayed twice. */
static void expect_failure(Flaw flaw, aclError code, const char *text) {
    softaclTileProgram program = flawed(&flaw);
    softaclLaunchConfig config = {.stream = new_stream()};
    exceptions = 0;
    OK(softaclTileLaunch(&program, NULL, 0, &config));
    EXPECT(softaclLaunchSynchronize(config.stream), code);
    CHECK(message_has(text));
    OK(aclmdlRICaptureBegin(config.stream, GLOBAL));
    OK(softaclTileLaunch(&program, NULL, 0, &config));
    aclmdlRI model = end_capture(config.stream);
    for (int round = 0; round < 2; round++) {
        OK(aclmdlRIExecuteAsync(model, config.stream));
        EXPECT(aclrtSynchronizeStream(config.stream), code);
        CHECK(message_has(text));
    }
    OK(aclmdlRIDestroy(model));
    OK(aclrtSynchronizeDevice());
    EXPECT(exceptions, 3);
    EXPECT(counter(SOFTACL_LAUNCH_LIVE_BLOCKS), 0);
}

static void failures_name_the_task(void) {
    OK(aclrtSetExceptionInfoCallback(count_exception));
    expect_failure(CYCLE, ACL_ERROR_RT_AICPU_EXCEPTION, "cycle: task 20 (idle) -> task 22 (idle) -> task 21 (idle) -> task 20");
    expect_failure(SELF, ACL_ERROR_RT_AICPU_EXCEPTION, "cycle: task 20 (idle) -> task 20 (idle)");
    expect_failure(MISSING, ACL_ERROR_RT_AICPU_EXCEPTION, "task 20 (idle) depends on task 99, which was never added");
    expect_failure(BAD_KERNEL, ACL_ERROR_RT_PARAM_INVALID, "adding task 20: kernel 3");
    expect_failure(CONTROL_FAILS, ACL_ERROR_RT_AICPU_EXCEPTION, "control function returned a failure (code 5)");
    expect_failure(TASK_FAILS, ACL_ERROR_RT_AICORE_EXCEPTION, "task 20 (broken): not positive definite (code 7)");

    softaclTileProgram program = flawed(&(Flaw){CONTROL_FAILS});
    CHECK(softaclTileCreateCache(&program, NULL, 0) == NULL);
    softaclTensor negative = vector(&program, SOFTACL_TENSOR_INPUT, -1);
    EXPECT(softaclTileLaunch(&program, &negative, 1, NULL), ACL_ERROR_INVALID_PARAM);

    /* An abort stops a launch that runs, and one that is queued. */
    program = flawed(&(Flaw){ENDLESS});
    softaclLaunchConfig config = {.stream = new_stream(), .earlyLaunch = SOFTACL_EARLY_LAUNCH_ALWAYS};
    for (int i = 0; i < 2; i++) OK(softaclTileLaunch(&program, NULL, 0, &config));
    expect_held(config.stream);
    OK(aclrtStreamAbort(config.stream));
    OK(softaclLaunchSynchronize(config.stream));
    EXPECT(counter(SOFTACL_LAUNCH_LIVE_BLOCKS), 0);
}

static void sentinels_name_the_block(void) {
    softaclTileProgram program = flawed(&(Flaw){OVERRUN});
    OK(softaclTileRunOnce(&program, NULL, 0, NULL));
    OK(softaclLaunchSetDebug(true));
    EXPECT(softaclTileLaunch(&program, NULL, 0, NULL), ACL_ERROR_RT_AICORE_TRAP_WRITE_OVERFLOW);
    CHECK(message_has("the workspace of flawed, 100 bytes at"));
    void *block;
    OK(softaclLaunchMalloc(&block, 13, "scores"));
    OK(aclrtMemset(block, 14, 0, 13));
    OK(softaclLaunchSynchronize(NULL));
    OK(aclrtMemset(block, 14, 0, 14));
    EXPECT(softaclLaunchFree(block), ACL_ERROR_RT_AICORE_TRAP_WRITE_OVERFLOW);
    CHECK(message_has("was overrun at offset 13: [00, "));
    EXPECT(softaclLaunchFree(block), ACL_ERROR_RT_PARAM_INVALID);
    OK(softaclLaunchSetDebug(false));
    EXPECT(counter(SOFTACL_LAUNCH_LIVE_BLOCKS), 0);
}

/* The file ends with these words. */
static void expect_dumped(const char *path, const void *words, long count) {
    uint64_t found[3];
    FILE *file = fopen(path, "rb");
    CHECK(file != NULL && fseek(file, -8 * count, SEEK_END) == 0 && fread(found, 8, count, file) == (size_t)count);
    OK(memcmp(found, words, 8 * count));
    OK(fclose(file));
    OK(remove(path));
}

static void types_that_models_lack(void) {
    uint64_t words[3] = {11, 22, 33};
    softaclTileProgram program = flawed(&(Flaw){NO_FLAW});
    softaclTensor tensors[] = {{words, SOFTACL_TENSOR_INPUT, ACL_COMPLEX64, ACL_FORMAT_ND, 1, {3}},
                               {words + 1, SOFTACL_TENSOR_INPUT, ACL_INT4, ACL_FORMAT_FRACTAL_NZ, 2, {3, 5}},
                               {words, SOFTACL_TENSOR_OUTPUT, ACL_FLOAT8_E5M2, ACL_FORMAT_ND, 1, {16}}};
    OK(softaclTileRunOnce(&program, tensors, 3, &(softaclLaunchConfig){.dumpPath = "."}));
    expect_dumped("flawed.2.input0.complex64.ND.npy", words, 3);
    expect_dumped("flawed.2.input1.int4.NZ.npy", words + 1, 1);
    expect_dumped("flawed.2.output2.float8_e5m2.ND.npy", words, 2);
    tensors[0].dataType = ACL_STRING;
    EXPECT(softaclTileRunOnce(&program, tensors, 1, NULL), ACL_ERROR_RT_PARAM_INVALID);
}

static void dumps_and_swimlanes(void) {
    char folder[] = "tile_dumps_XXXXXX", path[128];
    CHECK(mkdtemp(folder) != NULL && chdir(folder) == 0);
    softaclTileProgram program = mix_program(false);
    softaclTensor tensors[2];
    mix_tensors(tensors, 3);
    setenv("PYPTO_DATADUMP_ENABLE", "true", 1);
    OK(softaclTileLaunch(&program, tensors, 2, &(softaclLaunchConfig){.dumpPath = "."}));
    unsetenv("PYPTO_DATADUMP_ENABLE");
    expect_dumped("mixer.0.input0.uint64.ND.npy", tensors[0].data, 3);
    expect_dumped("mixer.0.output1.uint64.ND.npy", tensors[1].data, 3);
    for (int task = 0; task < 3; task++) {
        sprintf(path, "output/dump_tensor_%d/mixer.0/task%d.mix.0.bin", getpid(), task);
        expect_dumped(path, (uint64_t *)tensors[1].data + task, 1);
    }
    for (char *slash; (slash = strrchr(path, '/')) != NULL; OK(rmdir(path))) *slash = 0;

    FILE *settings = fopen("dump.json", "w");
    CHECK(settings != NULL && fputs("{\"dump\": {\"dump_path\": \".\", \"dump_op_switch\": \"on\"}}", settings) >= 0);
    OK(fclose(settings));
    OK(aclInit("dump.json"));
    OK(softaclTileLaunch(&program, tensors, 2, NULL));
    OK(softaclLaunchSynchronize(NULL));
    OK(aclFinalize());
    expect_dumped("mixer.1.output1.uint64.ND.npy", tensors[1].data, 3);
    OK(remove("dump.json"));
    types_that_models_lack();
    tensors[0].format = ACL_FORMAT_NCHW;
    EXPECT(softaclTileLaunch(&program, tensors, 2, &(softaclLaunchConfig){.dumpPath = "."}), ACL_ERROR_INVALID_PARAM);

    /* Two vector cores make one usable core. */
    mix_tensors(tensors, 500);
    softaclLaunchConfig config = {.stream = new_stream(), .swimlanePath = "lanes.json"};
    OK(aclrtSetStreamResLimit(config.stream, ACL_RT_DEV_RES_VECTOR_CORE, 2));
    OK(softaclTileLaunch(&program, tensors, 2, &config));
    expect_mixed(tensors, false);
    char *trace = take_file("lanes.json");
    EXPECT(occurrences(trace, "\"name\":\"mix\""), 500);
    EXPECT(occurrences(trace, "\"core "), 1);
    free(trace);
    OK(aclmdlRICaptureBegin(config.stream, GLOBAL));
    OK(softaclTileLaunch(&program, tensors, 2, &config));
    replay(end_capture(config.stream), NULL);
    expect_mixed(tensors, false);
    CHECK(chdir("..") == 0 && rmdir(folder) == 0);
}

static void everything(void) {
    OK(aclrtSetDevice(0));
    failures_name_the_task();
    sentinels_name_the_block();
    dumps_and_swimlanes();
}

int main(void) {
    with_one_and_three_threads(everything);
    return 0;
}
