/* Tied outputs, variables, and the bundles that share them. */
#include "models.h"

enum { SCALE, UPDATE, RANGED };

/* Whether the model turns first, first + 1, ... into result, result + step, ... */
static bool maps(uint32_t model, float first, float result, float step) {
    aclmdlDataset *input = floats(4, first), *output = floats(4, 0);
    OK(aclmdlExecute(model, input, output));
    bool is_right = holds(output, 0, 4, result, step);
    destroy_dataset(input);
    destroy_dataset(output);
    return is_right;
}

static void a_tied_output_has_its_inputs_address(void) {
    uint32_t model = load("in_place.om");
    aclmdlDataset *input = floats(4, 1), *output = dataset_at(NULL, 0), *separate = floats(4, 0);
    OK(aclmdlExecute(model, input, output));
    CHECK(address_in(output, 0) == address_in(input, 0) && holds(input, 0, 4, 2, 1));
    OK(aclmdlExecute(model, input, output));
    OK(aclmdlExecute(model, input, separate));
    CHECK(holds(input, 0, 4, 4, 1) && holds(separate, 0, 4, 4, 1));
}

static void each_load_has_its_own_variables(void) {
    uint32_t first = load("update.om"), second = load("update.om");
    CHECK(maps(first, 0, 1, 1) && maps(first, 0, 1, 2) && maps(second, 0, 1, 1));
    OK(aclmdlExecuteAsync(second, floats(4, 5), dataset_at(NULL, 0), NULL));
    OK(aclrtSynchronizeStream(NULL));
    CHECK(maps(second, 0, 6, 3));
}

static void members_share_variables(void) {
    uint32_t bundle, ids[3], extra;
    size_t count, before = free_memory();
    EXPECT(aclmdlBundleLoadFromFile("affine.om", &bundle), ACL_ERROR_INVALID_PARAM);
    OK(aclmdlBundleLoadFromFile("bundle.om", &bundle));
    OK(aclmdlBundleGetModelNum(bundle, &count));
    CHECK(bundle >= 1u << 31 && count == 3);
    for (size_t index = 0; index < count; index++) OK(aclmdlBundleGetModelId(bundle, index, &ids[index]));
    EXPECT(aclmdlBundleGetModelId(bundle, 3, &extra), ACL_ERROR_INVALID_PARAM);
    CHECK(maps(ids[SCALE], 1, 1, 1) && maps(ids[UPDATE], 0, 1, 1) && runs_affine(ids[RANGED]));
    OK(aclmdlBundleLoadModel(bundle, UPDATE, &extra));
    CHECK(maps(extra, 0, 1, 2) && !maps(ids[SCALE], 1, 1, 1));
    EXPECT(aclmdlUnload(ids[SCALE]), ACL_ERROR_INVALID_PARAM);
    OK(aclmdlBundleUnloadModel(bundle, ids[UPDATE]));
    EXPECT(aclmdlBundleUnloadModel(bundle, ids[UPDATE]), ACL_ERROR_INVALID_PARAM);
    CHECK(maps(extra, 0, 1, 3));
    OK(aclmdlBundleUnload(bundle));
    EXPECT(aclmdlUnload(extra), ACL_ERROR_GE_EXEC_MODEL_ID_INVALID);
    EXPECT(aclmdlBundleUnload(bundle), ACL_ERROR_INVALID_BUNDLE_MODEL_ID);
    EXPECT(free_memory(), before);
}

static void a_bundle_runs_in_memory_of_the_queried_sizes(void) {
    size_t size, count, variable_size, work, weights;
    char *image = read_file("bundle.om", &size);
    aclmdlBundleQueryInfo *info = aclmdlBundleCreateQueryInfo();
    OK(aclmdlBundleQueryInfoFromMem(image, size, info));
    OK(aclmdlBundleGetQueryModelNum(info, &count));
    OK(aclmdlBundleGetVarWeightSize(info, &variable_size));
    OK(aclmdlBundleGetSize(info, RANGED, &work, &weights));
    CHECK(count == 3 && work == 0 && weights == 0);
    EXPECT(aclmdlBundleGetSize(info, 3, &work, &weights), ACL_ERROR_INVALID_PARAM);
    OK(aclmdlBundleGetSize(info, UPDATE, &work, &weights));
    OK(aclmdlBundleDestroyQueryInfo(info));

    uint32_t bundle, model;
    void *variables = device_bytes(variable_size);
    EXPECT(aclmdlBundleInitFromMem(image, size, variables, variable_size - 1, &bundle), ACL_ERROR_INVALID_PARAM);
    OK(aclmdlBundleInitFromMem(image, size, variables, variable_size, &bundle));
    EXPECT(aclmdlBundleGetModelId(bundle, 0, &model), ACL_ERROR_API_NOT_SUPPORT);
    EXPECT(aclmdlBundleLoadModel(bundle, 3, &model), ACL_ERROR_INVALID_PARAM);
    OK(aclmdlBundleLoadModelWithMem(bundle, UPDATE, device_bytes(work), work, device_bytes(weights), weights, &model));
    CHECK(maps(model, 5, 6, 1) && holds(dataset_at(variables, variable_size), 0, 4, 6, 1));
    OK(aclmdlBundleUnloadModel(bundle, model));
    OK(aclmdlBundleLoadModelWithConfig(bundle, UPDATE, aclmdlCreateConfigHandle(), &model));
    CHECK(maps(model, 0, 6, 2));
}

int main(void) {
    start_in(MODELS_DIR);
    a_tied_output_has_its_inputs_address();
    each_load_has_its_own_variables();
    members_share_variables();
    a_bundle_runs_in_memory_of_the_queried_sizes();
}
