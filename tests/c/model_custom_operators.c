/* Libraries of custom operators: the opt-in, their lifetime and their state. */
#include "models.h"

#define LIBRARY "softacl-operators"

/* The model computes 3x plus the number of its earlier runs. */
static void expect_run_number(uint32_t model, int number) {
    aclmdlDataset *output = floats(4, 0);
    OK(aclmdlExecute(model, floats(4, 1), output));
    CHECK(holds(output, 0, 4, 3 + number, 3));
}

static void embedded_code_needs_consent(void) {
    uint32_t model;
    size_t size;
    EXPECT(aclmdlLoadFromFile("custom.om", &model), ACL_ERROR_GE_FAILURE);
    CHECK(message_has("SOFTACL_ALLOW_EMBEDDED_CODE"));
    EXPECT(aclmdlQuerySize("custom.om", &size, &size), ACL_ERROR_GE_FAILURE);
    EXPECT(aclmdlBundleLoadFromFile("custom_bundle.om", &model), ACL_ERROR_GE_FAILURE);
    OK(aclmdlGetDescFromFile(aclmdlCreateDesc(), "custom.om"));
    EXPECT(softaclModelLoadOnnx("custom.onnx", NULL, 0, NULL, &model), ACL_ERROR_GE_FAILURE);
    CHECK(message_has("Scale") && mappings_of(LIBRARY) == 0);

    const char *flag = "--custom_op_library=" PLUGINS_DIR "/liboperators.so";
    OK(softaclModelLoadOnnx("custom.onnx", &flag, 1, NULL, &model));
    expect_run_number(model, 0);
    OK(aclmdlUnload(model));
    setenv("SOFTACL_ALLOW_EMBEDDED_CODE", "1", 1);
    OK(aclmdlUnload(load("custom.om")));
    unsetenv("SOFTACL_ALLOW_EMBEDDED_CODE");
    OK(softaclAllowEmbeddedCode(true));
}

static void one_copy_goes_with_its_last_model(void) {
    EXPECT(mappings_of(LIBRARY), 0);
    uint32_t first = load("custom.om");
    int one_copy = mappings_of(LIBRARY);
    uint32_t second = load("custom.om"), third = load("wait.om");
    CHECK(one_copy > 0 && mappings_of(LIBRARY) == one_copy);
    expect_run_number(first, 0);
    expect_run_number(first, 1);
    expect_run_number(second, 0);
    EXPECT(aclmdlExecute(first, floats(4, -1), floats(4, 0)), ACL_ERROR_GE_FAILURE);
    CHECK(message_has("the input is negative"));
    OK(aclmdlUnload(first));
    OK(strcmp(getenv("DESTROYED_COUNT"), "2"));
    OK(aclmdlUnload(second));
    EXPECT(mappings_of(LIBRARY), one_copy);
    OK(aclmdlUnload(third));
    EXPECT(mappings_of(LIBRARY), 0);
}

static void a_bundle_has_one_state(void) {
    uint32_t bundle, model;
    OK(aclmdlBundleLoadFromFile("custom_bundle.om", &bundle));
    for (int run = 0; run < 3; run++) {
        OK(aclmdlBundleGetModelId(bundle, run % 2, &model));
        expect_run_number(model, run);
    }
    OK(aclmdlBundleUnload(bundle));
    CHECK(strcmp(getenv("DESTROYED_COUNT"), "3") == 0 && mappings_of(LIBRARY) == 0);
}

static void two_libraries_at_once(void) {
    uint32_t single = load("custom.om");
    int one_library = mappings_of(LIBRARY);
    uint32_t both = load("two_libraries.om"), reversed = load("other_scale.om");
    CHECK(mappings_of(LIBRARY) > one_library);
    aclmdlDataset *output = floats(4, 0);
    OK(aclmdlExecute(both, floats(4, 1), output));
    CHECK(holds(output, 0, 4, -3, -3));
    /* Both libraries have Scale, and each model uses the first that it lists. */
    OK(aclmdlExecute(reversed, floats(4, 1), output));
    CHECK(holds(output, 0, 4, -1, -1));
    expect_run_number(single, 0);
    OK(aclmdlUnload(both));
    OK(aclmdlUnload(reversed));
    EXPECT(mappings_of(LIBRARY), one_library);
    OK(aclmdlUnload(single));
}

static void a_bounded_range_model_keeps_its_work_address(void) {
    enum { MOST_ROWS = 4096 };
    aclmdlDataset *input = dataset_at(device_bytes(16 * MOST_ROWS), 16 * MOST_ROWS), *output = floats(2, 0);
    uint32_t model = load("address_range.om");
    size_t after_load = free_memory();
    uint64_t first = 0;
    for (int rows = 1; rows <= MOST_ROWS; rows *= 8) {
        set_shape(input, 0, rows, 4);
        OK(aclmdlExecute(model, input, output));
        if (rows == 1) first = read_word(address_in(output, 0));
        CHECK(first != 0 && read_word(address_in(output, 0)) == first && free_memory() == after_load);
    }
    OK(aclmdlUnload(model));
}

static bool holds_floats(const aclmdlDataset *dataset, const float expected[4]) {
    float values[4];
    OK(aclrtMemcpy(values, sizeof values, address_in(dataset, 0), sizeof values, ACL_MEMCPY_DEVICE_TO_HOST));
    return memcmp(values, expected, sizeof values) == 0;
}

static void an_output_may_lie_on_an_input(void) {
    aclmdlDataset *input = floats(4, 1), *output = add_floats(add_floats(floats(4, 0), 2, 0), 2, 0);
    OK(aclmdlExecute(load("in_place_chain.om"), input, output));
    CHECK(holds_floats(output, (float[]){1, 2, 3, -4}));
    EXPECT(read_word(address_in(output, 1)), read_word(address_in(output, 2)));

    /* The caller's input is copied, unless the output is tied to it. */
    output = add_floats(floats(4, 0), 2, 0);
    OK(aclmdlExecute(load("in_place_copy.om"), input, output));
    CHECK(holds_floats(output, (float[]){1, 2, 3, 8}) && holds(input, 0, 4, 1, 1));
    output = add_floats(dataset_at(address_in(input, 0), 16), 2, 0);
    OK(aclmdlExecute(load("in_place_tied.om"), input, output));
    CHECK(holds_floats(input, (float[]){1, 2, 3, 5}));
    EXPECT(read_word(address_in(output, 1)), (uintptr_t)address_in(input, 0));

    uint32_t model;
    const char *flag = "--custom_op_library=" PLUGINS_DIR "/libother_operators.so";
    EXPECT(softaclModelLoadOnnx("in_place_1.onnx", &flag, 1, NULL, &model), ACL_ERROR_GE_FAILURE);
    CHECK(message_has("inPlaceInput 1 is float32[5]"));
    EXPECT(softaclModelLoadOnnx("in_place_2.onnx", &flag, 1, NULL, &model), ACL_ERROR_GE_FAILURE);
    CHECK(message_has("no such input"));
}

int main(void) {
    start_in(MODELS_DIR);
    embedded_code_needs_consent();
    one_copy_goes_with_its_last_model();
    a_bundle_has_one_state();
    two_libraries_at_once();
    a_bounded_range_model_keeps_its_work_address();
    an_output_may_lie_on_an_input();
}
