/* Every way to load a model, and every refusal. */
#include "models.h"

#define SET(config, attribute, type, value) aclmdlSetConfigOpt(config, attribute, &(type){value}, sizeof(type))

static void loading_needs_init_and_a_context(void) {
    uint32_t model = 99;
    EXPECT(aclmdlLoadFromFile(MODELS_DIR "/affine.om", &model), ACL_ERROR_GE_EXEC_NOT_INIT);
    OK(aclInit(NULL));
    EXPECT(aclmdlLoadFromFile(MODELS_DIR "/affine.om", &model), ACL_ERROR_RT_CONTEXT_NULL);
    EXPECT(model, 99);
}

static void a_chosen_chip_refuses_other_chips_models(void) {
    setenv("SOFTACL_SOC", "Ascend310P3", 1);
    start_in(MODELS_DIR);
    EXPECT(aclmdlLoadFromFile("affine.om", &(uint32_t){0}), ACL_ERROR_GE_PARAM_INVALID);
    CHECK(message_has("Ascend910B1"));
}

static void ids_count_up_and_are_never_reused(void) {
    size_t before = free_memory();
    EXPECT(load("affine.om"), 1);
    EXPECT(load("affine_gears.om"), 2);
    EXPECT(load("affine_range.om"), 1u << 31);
    CHECK(free_memory() < before);
    EXPECT(mappings_of("/affine.om") + mappings_of("/affine_gears.om"), 0);
    OK(aclmdlUnload(1));
    OK(aclmdlUnload(2));
    OK(aclmdlUnload(1u << 31));
    EXPECT(aclmdlUnload(1), ACL_ERROR_GE_EXEC_MODEL_ID_INVALID);
    EXPECT(free_memory(), before);
    EXPECT(load("affine.om"), 3);
}

static void bad_files_and_images_are_refused(void) {
    uint32_t model;
    size_t size, work, weights;
    char *image = read_file("affine.om", &size);
    EXPECT(aclmdlLoadFromFile(NULL, &model), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclmdlLoadFromFile("affine.om", NULL), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclmdlLoadFromFile("missing.om", &model), ACL_ERROR_GE_EXEC_MODEL_PATH_INVALID);
    CHECK(message_has("missing.om"));
    EXPECT(aclmdlQuerySize(".", &work, &weights), ACL_ERROR_GE_EXEC_MODEL_PATH_INVALID);
    EXPECT(aclmdlLoadFromFile("bundle.om", &model), ACL_ERROR_GE_PARAM_INVALID);
    EXPECT(aclmdlLoadFromMem(image, 0, &model), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclmdlLoadFromMem(image, 100, &model), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclmdlLoadFromMem(image, size - 1, &model), ACL_ERROR_GE_EXEC_MODEL_DATA_SIZE_INVALID);
    EXPECT(aclmdlLoadFromMem(image, size + 1, &model), ACL_ERROR_GE_EXEC_MODEL_DATA_SIZE_INVALID);
    EXPECT(aclmdlQuerySizeFromMem(image, size - 1, &work, &weights), ACL_ERROR_GE_PARAM_INVALID);
    image[size - 1] ^= 1;
    EXPECT(aclmdlLoadFromMem(image, size, &model), ACL_ERROR_GE_PARAM_INVALID);
    image[0] ^= 1;
    EXPECT(aclmdlLoadFromMem(image, size, &model), ACL_ERROR_GE_EXEC_MODEL_DATA_SIZE_INVALID);
    free(image);
}

static void an_image_may_go_after_the_load(const char *path) {
    uint32_t model;
    size_t size;
    char *image = read_file(path, &size);
    OK(aclmdlLoadFromMem(image, size, &model));
    explicit_bzero(image, size);
    free(image);
    CHECK(runs_affine(model));
}

static bool is_zero(const void *device, size_t size) {
    char bytes[size];
    OK(aclrtMemcpy(bytes, size, device, size, ACL_MEMCPY_DEVICE_TO_HOST));
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static void a_model_runs_in_lent_memory_of_the_queried_size(void) {
    uint32_t first, second;
    size_t work_size, weight_size, peak;
    OK(aclmdlQuerySize("affine.om", &work_size, &weight_size));
    unsigned char *work = device_bytes(work_size + 1) + 1, *weights = device_bytes(weight_size + 1) + 1;
    EXPECT(aclmdlLoadFromFileWithMem("affine.om", &first, work, work_size - 1, NULL, 0), ACL_ERROR_GE_PARAM_INVALID);
    EXPECT(aclmdlLoadFromFileWithMem("affine.om", &first, NULL, 0, weights, weight_size - 1),
           ACL_ERROR_GE_PARAM_INVALID);
    EXPECT(aclmdlLoadFromFileWithMem("affine.om", &first, &peak, work_size, NULL, 0), ACL_ERROR_GE_PARAM_INVALID);
    OK(aclmdlLoadFromFileWithMem("affine.om", &first, work, work_size, weights, weight_size));
    OK(aclmdlLoadFromFileWithMem("affine.om", &second, work, work_size, weights, weight_size));
    CHECK(is_zero(work, work_size) && !is_zero(weights, weight_size));
    CHECK(runs_affine(first) && runs_affine(second) && !is_zero(work, work_size));
    OK(softaclModelGetPeakMemory(first, &peak));
    EXPECT(peak, work_size);

    softaclMemoryRange part;
    size_t count;
    OK(softaclModelNotifyRemap(first, work + 8, 16, &part, 1, &count));
    CHECK(count == 1 && part.address == work + 8 && part.size == 16);
    unsigned char *moved = device_bytes(work_size);
    EXPECT(softaclModelSetWorkMemory(first, moved, work_size - 1), ACL_ERROR_GE_PARAM_INVALID);
    OK(softaclModelSetWorkMemory(first, moved, work_size));
    OK(aclrtMemset(work, work_size, 0, work_size));
    CHECK(runs_affine(first) && is_zero(work, work_size) && !is_zero(moved, work_size));
    OK(softaclModelNotifyRemap(first, work, work_size, NULL, 0, &count));
    EXPECT(count, 0);

    OK(aclrtMemset(weights, weight_size, 0, weight_size));
    CHECK(!runs_affine(first));
    OK(aclmdlUnload(first));
    OK(aclrtFree(moved));
}

static void every_gear_fits_the_queried_blocks(void) {
    uint32_t model;
    size_t size, work, weights;
    aclmdlExeOMDesc parts;
    char *image = read_file("affine_gears.om", &size);
    OK(aclmdlQuerySizeFromMem(image, size, &work, &weights));
    OK(aclmdlQueryExeOMDesc("affine_gears.om", &parts));
    CHECK(parts.workSize == work && parts.weightSize == weights);
    void *work_block = device_bytes(work), *weight_block = device_bytes(weights);
    aclmdlDataset *input = add_floats(floats(16, 1), 1, 0), *output = floats(16, 0);
    size_t before = free_memory();
    OK(aclmdlLoadFromMemWithMem(image, size, &model, work_block, work, weight_block, weights));
    for (size_t batch = 1; batch <= 4; batch *= 2) {
        OK(aclmdlSetDynamicBatchSize(model, input, 1, batch));
        OK(aclmdlExecute(model, input, output));
        CHECK(holds(output, 0, 4 * batch, 5, 4));
    }
    EXPECT(free_memory(), before);
}

static void a_full_device_refuses_a_load(void) {
    start_in(MODELS_DIR);
    void *block;
    for (size_t size = (size_t)1 << 30; size >= 4096; size /= 2) {
        while (aclrtMallocAlign32(&block, size, ACL_MEM_MALLOC_NORMAL_ONLY) == ACL_SUCCESS) continue;
    }
    EXPECT(aclmdlLoadFromFile("affine.om", &(uint32_t){0}), ACL_ERROR_GE_MEMORY_ALLOCATION);
}

static void a_range_model_ignores_the_work_block(void) {
    uint32_t model;
    size_t work_size, weight_size;
    OK(aclmdlQuerySize("affine_open.om", &work_size, &weight_size));
    CHECK(work_size == 0 && weight_size > 0);
    unsigned char *work = device_bytes(4096), *weights = device_bytes(weight_size);
    OK(aclmdlLoadFromFileWithMem("affine_open.om", &model, work, 4096, weights, weight_size));
    CHECK(runs_affine(model) && is_zero(work, 4096) && !is_zero(weights, weight_size));
    EXPECT(softaclModelSetWorkMemory(model, work, 4096), ACL_ERROR_GE_FAILURE);
}

static void attributes_are_checked(void) {
    uint32_t model;
    int32_t priority;
    aclmdlConfigHandle *config = aclmdlCreateConfigHandle();
    EXPECT(aclmdlLoadWithConfig(config, &model), ACL_ERROR_INVALID_PARAM);
    EXPECT(SET(config, ACL_MDL_LOAD_TYPE_SIZET, size_t, 7), ACL_ERROR_INVALID_PARAM);
    EXPECT(SET(config, ACL_MDL_LOAD_TYPE_SIZET, int32_t, 1), ACL_ERROR_INVALID_PARAM);
    EXPECT(SET(config, ACL_MDL_PRIORITY_INT32, int32_t, 8), ACL_ERROR_INVALID_PARAM);
    EXPECT(SET(config, ACL_MDL_PATH_PTR, char *, NULL), ACL_ERROR_INVALID_PARAM);
    EXPECT(SET(config, ACL_MDL_WORKSPACE_MEM_OPTIMIZE, size_t, 2), ACL_ERROR_INVALID_PARAM);
    EXPECT(SET(config, ACL_MDL_KERNEL_SIZET, size_t, 1), ACL_ERROR_INVALID_PARAM);
    OK(SET(config, ACL_MDL_LOAD_TYPE_SIZET, size_t, ACL_MDL_LOAD_FROM_FILE));
    EXPECT(aclmdlLoadWithConfig(config, &model), ACL_ERROR_INVALID_PARAM);

    char path[] = "affine.om";
    OK(SET(config, ACL_MDL_PATH_PTR, char *, path));
    path[0] = '?';
    OK(SET(config, ACL_MDL_PRIORITY_INT32, int32_t, 5));
    OK(SET(config, ACL_MDL_WORKSPACE_ADDR_PTR, void *, device_bytes(1)));
    OK(SET(config, ACL_MDL_WITHOUT_GRAPH_INT32, int32_t, 0));
    OK(aclmdlLoadWithConfig(config, &model));
    OK(softaclModelGetPriority(model, &priority));
    CHECK(priority == 5 && runs_affine(model));
    OK(SET(config, ACL_MDL_PATH_PTR, char *, "affine_range.om"));
    EXPECT(aclmdlLoadWithConfig(config, &model), ACL_ERROR_INVALID_PARAM);
    OK(SET(config, ACL_MDL_PATH_PTR, char *, "affine.om"));
    OK(SET(config, ACL_MDL_LOAD_TYPE_SIZET, size_t, ACL_MDL_LOAD_FROM_FILE_WITH_MEM));
    EXPECT(aclmdlLoadWithConfig(config, &model), ACL_ERROR_GE_PARAM_INVALID);
    OK(SET(config, ACL_MDL_WEIGHT_PATH_PTR, char *, "weight"));
    EXPECT(aclmdlLoadWithConfig(config, &model), ACL_ERROR_INVALID_PARAM);
    OK(aclmdlDestroyConfigHandle(config));
}

static void external_weights_come_from_a_folder_or_from_memory(void) {
    CHECK(runs_affine(load("affine_external.om")));
    uint32_t model;
    size_t size, weight_size;
    const char *name = "affine_external_weight_combined";
    char *image = read_file("affine_external.om", &size);
    aclmdlConfigHandle *config = aclmdlCreateConfigHandle();
    OK(SET(config, ACL_MDL_LOAD_TYPE_SIZET, size_t, ACL_MDL_LOAD_FROM_MEM));
    OK(SET(config, ACL_MDL_MEM_ADDR_PTR, void *, image));
    OK(SET(config, ACL_MDL_MEM_SIZET, size_t, size));
    EXPECT(aclmdlLoadWithConfig(config, &model), ACL_ERROR_GE_FAILURE);
    CHECK(message_has(name));
    OK(SET(config, ACL_MDL_WEIGHT_PATH_PTR, char *, "weight"));
    OK(aclmdlLoadWithConfig(config, &model));
    CHECK(runs_affine(model));

    char *weights = read_file("weight/affine_external_weight_combined", &weight_size);
    void *device = device_bytes(weight_size);
    OK(aclrtMemcpy(device, weight_size, weights, weight_size, ACL_MEMCPY_HOST_TO_DEVICE));
    OK(SET(config, ACL_MDL_WEIGHT_PATH_PTR, char *, "nowhere"));
    EXPECT(aclmdlSetExternalWeightAddress(config, name, device, 33), ACL_ERROR_INVALID_PARAM);
    OK(aclmdlSetExternalWeightAddress(config, name, device, 32));
    EXPECT(aclmdlLoadWithConfig(config, &model), ACL_ERROR_GE_FAILURE);
    OK(aclmdlSetExternalWeightAddress(config, name, device, weight_size));
    OK(aclmdlLoadWithConfig(config, &model));
    CHECK(runs_affine(model));
}

static void onnx_loads_without_atc(void) {
    uint32_t model;
    bool is_ranged;
    size_t size;
    EXPECT(softaclModelLoadOnnx("affine.onnx", NULL, 0, NULL, &model), ACL_ERROR_GE_PARAM_INVALID);
    CHECK(message_has("--input_shape"));
    EXPECT(softaclModelLoadOnnx("missing.onnx", NULL, 0, NULL, &model), ACL_ERROR_GE_EXEC_MODEL_PATH_INVALID);
    OK(softaclModelLoadOnnx("affine.onnx", (const char *[]){"--input_shape=x:2,4"}, 1, NULL, &model));
    OK(softaclModelIsRanged(model, &is_ranged));
    CHECK(!is_ranged && runs_affine(model));
    char *onnx = read_file("affine.onnx", &size);
    OK(softaclModelLoadOnnxFromMem(onnx, size, (const char *[]){"--input_shape", "x:-1,4"}, 2, NULL, &model));
    explicit_bzero(onnx, size);
    OK(softaclModelIsRanged(model, &is_ranged));
    CHECK(is_ranged && runs_affine(model));
}

int main(void) {
    in_fresh_process(loading_needs_init_and_a_context);
    in_fresh_process(a_chosen_chip_refuses_other_chips_models);
    in_fresh_process(a_full_device_refuses_a_load);
    start_in(MODELS_DIR);
    ids_count_up_and_are_never_reused();
    bad_files_and_images_are_refused();
    an_image_may_go_after_the_load("affine.om");
    an_image_may_go_after_the_load("affine_open.om");
    an_image_may_go_after_the_load("affine_branch.om");
    a_model_runs_in_lent_memory_of_the_queried_size();
    every_gear_fits_the_queried_blocks();
    a_range_model_ignores_the_work_block();
    attributes_are_checked();
    external_weights_come_from_a_folder_or_from_memory();
    onnx_loads_without_atc();
}
