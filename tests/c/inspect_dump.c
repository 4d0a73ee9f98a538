/* The order of the dump calls, and dumps of models that use lent memory, ties and variables. */
#include "models.h"
#include "scratch.h"

static void order_and_refusals(void) {
    const char *good = "{\"dump\": {\"dump_path\": \"good\", \"dump_list\": [{}]}}";
    EXPECT(aclmdlInitDump(), ACL_ERROR_UNINITIALIZE);
    EXPECT(aclmdlSetDump(config(good)), ACL_ERROR_UNINITIALIZE);
    EXPECT(aclmdlFinalizeDump(), ACL_ERROR_UNINITIALIZE);
    OK(aclInit(NULL));
    for (int cycle = 0; cycle < 2; cycle++) {
        EXPECT(aclmdlSetDump(config(good)), ACL_ERROR_DUMP_NOT_RUN);
        EXPECT(aclmdlFinalizeDump(), ACL_ERROR_DUMP_NOT_RUN);
        OK(aclmdlInitDump());
        EXPECT(aclmdlInitDump(), ACL_ERROR_REPEAT_INITIALIZE);
        CHECK(acldumpGetPath(DATA_DUMP) == NULL);
        OK(aclmdlSetDump(config(good)));
        EXPECT(aclmdlSetDump(NULL), ACL_ERROR_INVALID_PARAM);
        EXPECT(aclmdlSetDump("absent.json"), ACL_ERROR_INVALID_FILE);
        EXPECT(aclmdlSetDump(config("{")), ACL_ERROR_PARSE_FILE);
        const char *bad[] = {
            "{}",
            "{\"dump\": {\"dump_list\": [{}]}}",
            "{\"dump\": {\"dump_path\": \"config.json/under\"}}",
            "{\"dump\": {\"dump_path\": \"out\", \"dump_step\": \"5-3\"}}",
            "{\"dump\": {\"dump_path\": \"out\", \"dump_stats\": [\"Median\"]}}",
        };
        for (size_t i = 0; i < COUNT(bad); i++) EXPECT(aclmdlSetDump(config(bad[i])), ACL_ERROR_INVALID_DUMP_CONFIG);
        CHECK(strstr(acldumpGetPath(DATA_DUMP), "/good") && !acldumpGetPath(OVERFLOW_DUMP));
        OK(aclmdlFinalizeDump());
    }
    EXPECT(acldumpRegCallback(NULL, 0), ACL_ERROR_INVALID_PARAM);
    OK(aclmdlInitDump());
    OK(aclFinalize());
    OK(aclInit(NULL));
    OK(aclmdlInitDump());
}

static void dump_from_init(void) {
    EXPECT(aclInit(config("{\"dump\": {\"dump_path\": \"config.json/under\"}}")), ACL_ERROR_INVALID_DUMP_CONFIG);
    CHECK(message_has("cannot write in dump_path"));
    OK(aclInit(config("{\"dump\": {\"dump_path\": \"runs\", \"dump_list\": [{}]}}")));
    EXPECT(aclmdlInitDump(), ACL_ERROR_DUMP_ALREADY_RUN);
    OK(aclrtSetDevice(0));

    size_t work = 0, weights = 0, size = 0;
    uint32_t model = 0;
    char *image = read_file(MODELS_DIR "/affine.om", &size);
    OK(aclmdlQuerySizeFromMem(image, size, &work, &weights));
    OK(aclmdlLoadFromMemWithMem(image, size, &model, device_bytes(work), work, device_bytes(weights), weights));
    memset(image, 0, size);
    CHECK(runs_affine(model) && runs_affine(model));
    EXPECT(files("runs/*/0/affine/1/[01]/*"), 6);
    CHECK(runs_affine(load(MODELS_DIR "/affine_branch.om")));
    EXPECT(files("runs/*/0/affine_branch/*/0/If.*"), 1);

    model = load(MODELS_DIR "/update.om");
    aclmdlDataset *input = floats(4, 0), *output = floats(4, 0);
    OK(aclmdlExecute(model, input, output));
    OK(aclmdlExecute(model, input, output));
    CHECK(holds(output, 0, 4, 1, 2));
    free(image);
}

static void exception_info(void) {
    char path[4096];
    OK(aclInit(config("{\"dump\": {\"dump_path\": \"failed\", \"dump_scene\": \"aic_err_norm_dump\"}}")));
    OK(aclrtSetDevice(1));
    EXPECT(acldumpGetExceptionInfoPath(path, 4), ACL_ERROR_INVALID_PARAM);
    OK(acldumpGetExceptionInfoPath(path, sizeof path));
    CHECK(strstr(path, "/failed/extra-info/data-dump/1") != NULL);
    acldumpTensorInfo tensor = {.tensorSize = 8, .dataType = ACL_FLOAT, .shapeNum = 1, .shape = {2}};
    tensor.tensorAddr = (int64_t *)device_bytes(8);
    OK(acldumpSaveExceptionInfo("mine", "tag", &tensor, 1));
    EXPECT(acldumpSaveExceptionInfo("../mine", "tag", &tensor, 1), ACL_ERROR_INVALID_PARAM);
    EXPECT(files("failed/extra-info/data-dump/1/mine.*"), 1);
    OK(system(TOOLKIT_DIR "/bin/softacl npy failed"));
    EXPECT(files("failed/extra-info/data-dump/1/mine.*.input.0.npy"), 1);
}

int main(void) {
    enter_scratch_folder();
    in_fresh_process(order_and_refusals);
    in_fresh_process(dump_from_init);
    in_fresh_process(exception_info);
    remove_scratch_folder();
}
