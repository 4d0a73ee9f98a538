/* Tile programs among the other things that a model can hold, and as the inspecting tools show them. */
#include "scratch.h"
#include "tiles.h"

#include <acl/acl_prof.h>

static softaclTileProgram program;
static softaclTensor tensors[2], others[2];

static aclError launch_on(aclrtStream stream, softaclTensor given[2]) {
    return softaclTileLaunch(&program, given, 2, &(softaclLaunchConfig){.stream = stream});
}

static void on_joined_streams(void) {
    aclrtStream second = new_stream(), origin = begin_capture(GLOBAL);
    order(origin, second);
    OK(launch_on(second, others));
    OK(launch_on(origin, tensors));
    order(second, origin);
    aclmdlRI model = end_capture(origin);
    for (int round = 0; round < 10; round++) {
        replay(model, origin);
        expect_mixed(tensors, false);
        expect_mixed(others, false);
    }
    OK(aclmdlRIDestroy(model));
}

static void in_a_loop(void) {
    unsigned char *list = device_bytes(32);
    for (int i = 0; i < 2; i++) write_word(list + 8 * i, 1);
    aclrtStream inner = new_stream(), stream = begin_capture(GLOBAL);
    aclmdlRI model, body;
    aclmdlRICondHandle again;
    uint64_t *again_word, runs = counter(SOFTACL_LAUNCH_CONTROL_RUNS);
    OK(aclmdlRICaptureGetInfo(stream, NULL, &model));
    OK(aclmdlRICondHandleCreate(model, 1, ACL_MODEL_RI_COND_HANDLE_ASSIGN_DEFAULT, &again));
    OK(aclmdlRICondHandleGetCondPtr(again, &again_word));
    OK(aclmdlRIAddCondTask((aclmdlRICondTaskParams){again, ACL_MODEL_RI_COND_TYPE_WHILE, 1, &body}, stream, 0));
    OK(aclmdlRICaptureToModelRIBegin(inner, body, GLOBAL));
    OK(launch_on(inner, tensors));
    copy_word(again_word, list, inner);
    OK(aclrtMemcpyAsync(list, 24, list + 8, 24, ACL_MEMCPY_DEVICE_TO_DEVICE, inner));
    end_capture(inner);
    replay(end_capture(stream), stream);
    EXPECT(counter(SOFTACL_LAUNCH_CONTROL_RUNS), runs + 3);
    expect_mixed(tensors, false);
    OK(aclmdlRIDestroy(model));
}

static void after_an_aborted_replay(void) {
    void *gate = device_bytes(8);
    aclrtStream stream = begin_capture(GLOBAL);
    OK(aclrtValueWait(gate, 1, ACL_STREAM_WAIT_VALUE_EQ, stream));
    OK(launch_on(stream, tensors));
    OK(launch_on(stream, others));
    aclmdlRI model = end_capture(stream);
    for (int round = 0; round < 4; round++) {
        write_word(gate, 0);
        for (int i = 0; i < 2; i++) OK(aclmdlRIExecuteAsync(model, stream));
        if (round % 2) expect_held(stream);
        OK(aclrtStreamAbort(stream));
        OK(aclrtSynchronizeStream(stream));
        open_gate(gate);
        replay(model, stream);
        expect_mixed(tensors, false);
        expect_mixed(others, false);
    }
    OK(aclmdlRIDestroy(model));
}

static void not_in_task_groups_or_built_models(void) {
    aclrtStream stream = begin_capture(GLOBAL);
    OK(aclmdlRICaptureTaskGrpBegin(stream));
    EXPECT(launch_on(stream, tensors), ACL_ERROR_RT_TASK_TYPE_NOT_SUPPORT);
    expect_discarded(stream, ACL_ERROR_RT_STREAM_CAPTURE_INVALIDATED);

    aclmdlRI model;
    OK(aclmdlRIBuildBegin(&model, 0));
    OK(aclrtCreateStreamWithConfig(&stream, 0, ACL_STREAM_PERSISTENT));
    OK(aclmdlRIBindStream(model, stream, ACL_MODEL_STREAM_FLAG_HEAD));
    EXPECT(launch_on(stream, tensors), ACL_ERROR_RT_STREAM_MODEL);
    OK(aclmdlRIDestroy(model));
}

static void stages_show_their_blocks_and_engines(void) {
    aclrtStream stream = new_stream();
    OK(aclrtSetStreamResLimit(stream, ACL_RT_DEV_RES_VECTOR_CORE, 10));
    OK(aclmdlRICaptureBegin(stream, GLOBAL));
    OK(launch_on(stream, tensors));
    OK(aclmdlRIDebugJsonPrint(end_capture(stream), "model.json", ACL_MDLRI_DEBUG_JSON_PRINT_VERBOSE));
    char *trace = take_file("model.json");
    EXPECT(occurrences(trace, "\"Task Type\": \"kernel\""), 3);
    EXPECT(occurrences(trace, "\"Numblocks\": 5"), 1);
    free(trace);

    aclprofConfig *selection = aclprofCreateConfig((uint32_t[]){0}, 1, ACL_AICORE_NONE, NULL, ACL_PROF_TASK_TIME);
    OK(aclprofInit(".", 1));
    OK(aclprofStart(selection));
    OK(launch_on(stream, tensors));
    OK(softaclLaunchSynchronize(stream));
    OK(aclprofStop(selection));
    OK(aclprofFinalize());
    glob_t found;
    OK(glob("PROF_*/trace.json", 0, NULL, &found));
    trace = take_file(found.gl_pathv[0]);
    EXPECT(occurrences(trace, "\"blocks\":1,\"engine\":\"AI CPU\""), 2);
    EXPECT(occurrences(trace, "\"blocks\":5,\"engine\":\"mixed core\""), 1);
    free(trace);
    globfree(&found);
}

static void everything(void) {
    enter_scratch_folder();
    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
    program = mix_program(false);
    mix_tensors(tensors, 300);
    mix_tensors(others, 200);
    on_joined_streams();
    in_a_loop();
    after_an_aborted_replay();
    not_in_task_groups_or_built_models();
    stages_show_their_blocks_and_engines();
    remove_scratch_folder();
}

int main(void) {
    with_one_and_three_threads(everything);
    return 0;
}
