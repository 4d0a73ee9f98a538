/* Running a static model: buffers, streams, failures and recovery. */
#include "models.h"

static void a_board_reaches_host_memory(void) {
    setenv("SOFTACL_RUN_MODE", "device", 1);
    start_in(MODELS_DIR);
    float x[8] = {1}, y[8];
    uint32_t model = load("affine.om");
    OK(aclmdlExecute(model, dataset_at(x, sizeof x), dataset_at(y, sizeof y)));
    CHECK(y[0] == 5 && y[7] == 1);
    EXPECT(aclmdlExecute(model, dataset_at((void *)4096, sizeof x), dataset_at(y, sizeof y)), ACL_ERROR_GE_FAILURE);
}

static void buffers_are_checked(uint32_t model) {
    aclmdlDataset *input = floats(9, 1), *output = floats(9, 0);
    EXPECT(aclmdlExecute(0, input, output), ACL_ERROR_GE_EXEC_MODEL_ID_INVALID);
    EXPECT(aclmdlExecute(model, NULL, output), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclmdlExecute(model, aclmdlCreateDataset(), output), ACL_ERROR_GE_PARAM_INVALID);
    EXPECT(aclmdlExecute(model, input, add_floats(floats(8, 0), 8, 0)), ACL_ERROR_GE_PARAM_INVALID);
    aclGetRecentErrMsg();
    EXPECT(aclmdlExecute(model, floats(7, 0), output), ACL_ERROR_GE_FAILURE);
    CHECK(message_has("E13025"));
    EXPECT(aclmdlExecute(model, input, floats(7, 0)), ACL_ERROR_GE_FAILURE);
    EXPECT(aclmdlExecute(model, dataset_at(NULL, 32), output), ACL_ERROR_GE_FAILURE);
    EXPECT(aclmdlExecute(model, dataset_at((float[8]){0}, 32), output), ACL_ERROR_GE_FAILURE);
    CHECK(message_has("input 0 ('x')"));
    OK(aclmdlExecute(model, input, output));
    CHECK(holds(output, 0, 8, 5, 4) && !holds(output, 0, 9, 5, 4) && aclmdlGetDatasetTensorDesc(output, 0) == NULL);

    OK(aclUpdateDataBuffer(aclmdlGetDatasetBuffer(input, 0), pinned_bytes(32), 32));
    set_shape(input, 0, 2, 4);
    OK(aclmdlExecute(model, input, output));
    CHECK(holds(output, 0, 8, 1, 0) && aclGetTensorDescSize(aclmdlGetDatasetTensorDesc(output, 0)) == 32);
    OK(aclmdlExecute(model, output, output));
    CHECK(holds(output, 0, 8, 5, 0));
    OK(aclrtFree(address_in(output, 0)));
    EXPECT(aclmdlExecute(model, input, output), ACL_ERROR_GE_FAILURE);
    OK(aclDestroyDataBuffer(aclmdlGetDatasetBuffer(output, 0)));
    EXPECT(aclmdlExecute(model, input, output), ACL_ERROR_INVALID_PARAM);
}

static void only_blocking_calls_allocate_a_null_output(uint32_t model) {
    aclmdlDataset *input = floats(8, 1), *output = dataset_at(NULL, 0);
    EXPECT(aclmdlExecuteAsync(model, input, output, NULL), ACL_ERROR_GE_FAILURE);
    OK(aclmdlExecute(model, input, output));
    CHECK(aclGetDataBufferSizeV2(aclmdlGetDatasetBuffer(output, 0)) == 32 && holds(output, 0, 8, 5, 4));
    destroy_dataset(output);
    output = dataset_at(NULL, 0);
    EXPECT(aclmdlExecuteV2(model, input, output, NULL, NULL), ACL_ERROR_INVALID_PARAM);
    OK(aclmdlExecuteV2(model, input, output, NULL, aclmdlCreateExecConfigHandle()));
    CHECK(holds(output, 0, 8, 5, 4));
    destroy_dataset(output);
}

static void a_queued_run_keeps_its_addresses_and_its_model(void) {
    uint32_t model = load("affine.om");
    aclrtStream stream = new_stream();
    aclmdlDataset *input = floats(8, 100), *later = floats(8, 1), *output = floats(8, 0);
    void *gate = close_gate(stream);
    OK(aclrtMemcpyAsync(address_in(input, 0), 32, address_in(later, 0), 32, ACL_MEMCPY_DEVICE_TO_DEVICE, stream));
    OK(aclmdlExecuteAsync(model, input, output, stream));
    OK(aclUpdateDataBuffer(aclmdlGetDatasetBuffer(input, 0), NULL, 0));
    destroy_dataset(input);

    aclmdlExecConfigHandle *config = aclmdlCreateExecConfigHandle();
    EXPECT(aclmdlSetExecConfigOpt(config, ACL_MDL_STREAM_SYNC_TIMEOUT, &(int32_t){-2}, 4), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclmdlSetExecConfigOpt(config, ACL_MDL_WORK_SIZET, &(size_t){1}, 8), ACL_ERROR_INVALID_PARAM);
    OK(aclmdlSetExecConfigOpt(config, ACL_MDL_STREAM_SYNC_TIMEOUT, &(int32_t){1}, 4));
    EXPECT(aclmdlExecuteV2(model, output, later, stream, config), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
    OK(aclmdlUnload(model));
    CHECK(holds(output, 0, 8, 0, 1));
    open_gate(gate);
    OK(aclrtSynchronizeStream(stream));
    CHECK(holds(output, 0, 8, 5, 4) && holds(later, 0, 8, 21, 16));
}

static struct {
    int calls;
    aclError result;
    char name[8];
    void *index_address;
} seen;

static void look_up(aclrtExceptionInfo *info) {
    uint32_t device = aclrtGetDeviceIdFromExceptionInfo(info), stream = aclrtGetStreamIdFromExceptionInfo(info);
    uint32_t task = aclrtGetTaskIdFromExceptionInfo(info);
    aclTensorDesc *inputs, *outputs;
    size_t input_count, output_count;
#define LOOK_UP(task, room) \
    aclmdlCreateAndGetOpDesc(device, stream, task, seen.name, room, &inputs, &input_count, &outputs, &output_count)
    seen.calls++;
    if ((seen.result = LOOK_UP(task, 5)) != ACL_SUCCESS) return;
    CHECK(input_count == 2 && output_count == 1 && aclGetTensorDescByIndex(inputs, 2) == NULL);
    CHECK(aclGetTensorDescSize(inputs) == 16 && aclGetTensorDescType(aclGetTensorDescByIndex(inputs, 1)) == ACL_INT32);
    seen.index_address = aclGetTensorDescAddress(aclGetTensorDescByIndex(inputs, 1));
    aclDestroyTensorDesc(inputs);
    aclDestroyTensorDesc(outputs);
    EXPECT(LOOK_UP(task, 4), ACL_ERROR_INVALID_PARAM);
    EXPECT(LOOK_UP(1u << 30, 5), ACL_ERROR_GE_FAILURE);
}

static aclmdlDataset *lookup_input(uint64_t index) {
    aclmdlDataset *input = add_buffer(floats(4, 10), device_bytes(8), 4);
    write_word(address_in(input, 1), index);
    return input;
}

static void a_failed_operator_can_be_looked_up(void) {
    uint32_t model = load("lookup.om");
    aclmdlDataset *input = lookup_input(4), *output = dataset_at(NULL, 0);
    OK(aclrtSetExceptionInfoCallback(look_up));
    size_t before = free_memory();
    EXPECT(aclmdlExecute(model, input, output), ACL_ERROR_GE_FAILURE);
    CHECK(message_has("'pick'") && address_in(output, 0) == NULL && free_memory() == before);
    CHECK(seen.calls == 1 && strcmp(seen.name, "pick") == 0 && seen.index_address == address_in(input, 1));

    input = lookup_input(9), output = floats(1, 0);
    OK(aclmdlExecuteAsync(model, input, output, NULL));
    EXPECT(aclrtSynchronizeStream(NULL), ACL_ERROR_RT_AICORE_EXCEPTION);
    CHECK(seen.calls == 2 && seen.index_address == address_in(input, 1));
    OK(aclmdlExecute(model, lookup_input(2), output));
    CHECK(holds(output, 0, 1, 12, 0));

    aclmdlConfigHandle *config = aclmdlCreateConfigHandle();
    OK(aclmdlSetConfigOpt(config, ACL_MDL_LOAD_TYPE_SIZET, &(size_t){ACL_MDL_LOAD_FROM_FILE}, sizeof(size_t)));
    OK(aclmdlSetConfigOpt(config, ACL_MDL_PATH_PTR, &(char *){"lookup.om"}, sizeof(char *)));
    OK(aclmdlSetConfigOpt(config, ACL_MDL_WITHOUT_GRAPH_INT32, &(int32_t){1}, sizeof(int32_t)));
    OK(aclmdlLoadWithConfig(config, &model));
    EXPECT(aclmdlExecute(model, input, output), ACL_ERROR_GE_FAILURE);
    CHECK(seen.calls == 3 && seen.result == ACL_ERROR_GE_FAILURE);
}

static void a_range_models_failed_operator_can_be_looked_up(void) {
    uint32_t model = load("lookup_range.om");
    aclmdlDataset *input = lookup_input(4);
    OK(aclmdlSetDatasetTensorDesc(input, aclCreateTensorDesc(ACL_INT32, 1, (int64_t[]){1}, ACL_FORMAT_ND), 1));
    seen.calls = 0;
    EXPECT(aclmdlExecute(model, input, floats(4, 0)), ACL_ERROR_GE_FAILURE);
    CHECK(seen.calls == 1 && seen.result == ACL_SUCCESS && seen.index_address == address_in(input, 1));
}

static void outputs_may_not_overlap(uint32_t model) {
    aclmdlDataset *input = add_floats(floats(8, 3), 8, 1);
    set_shape(input, 0, 1, 8);
    unsigned char *block = device_bytes(256);
    aclmdlDataset *overlapping = add_buffer(dataset_at(block + 28, 32), block, 32);
    EXPECT(aclmdlExecute(model, input, overlapping), ACL_ERROR_INVALID_PARAM);
    const char *message = aclGetRecentErrMsg();
    CHECK(strstr(message, "output 0 (") && strstr(message, "output 1 ("));
    EXPECT(aclmdlExecuteAsync(model, input, overlapping, NULL), ACL_ERROR_INVALID_PARAM);

    /* Only the bytes that are written count. */
    aclmdlDataset *adjacent = add_buffer(dataset_at(block, 256), block + 32, 224);
    OK(aclmdlExecute(model, input, adjacent));
    CHECK(holds(adjacent, 0, 8, 4, 2) && holds(adjacent, 1, 8, 2, 0));
    OK(aclmdlExecute(model, input, input));
    CHECK(holds(input, 0, 8, 4, 2) && holds(input, 1, 8, 2, 0));
}

static void buffers_stay_outside_lent_blocks(void) {
    uint32_t model;
    unsigned char *work = device_bytes(1 << 20), *weights = device_bytes(1 << 20);
    OK(aclmdlLoadFromFileWithMem("affine.om", &model, work, 1 << 19, weights, 1 << 19));
    EXPECT(aclmdlExecute(model, dataset_at(work + 64, 32), floats(8, 0)), ACL_ERROR_INVALID_PARAM);
    CHECK(message_has("overlaps the work block"));
    EXPECT(aclmdlExecuteAsync(model, floats(8, 1), dataset_at(weights, 32), NULL), ACL_ERROR_INVALID_PARAM);
    CHECK(message_has("overlaps the weight block"));
    aclmdlDataset *behind = dataset_at(work + (1 << 19), 32);
    OK(aclmdlExecute(model, floats(8, 1), behind));
    CHECK(holds(behind, 0, 8, 5, 4));
}

static void models_are_recovered_after_a_reset(void) {
    start_in(MODELS_DIR);
    uint32_t model = load("affine.om"), lent;
    size_t work_size, weight_size;
    OK(aclmdlQuerySize("affine.om", &work_size, &weight_size));
    void *work = device_bytes(1 << 20);
    OK(aclmdlLoadFromFileWithMem("affine.om", &lent, work, work_size, NULL, 0));
    aclrtStream stream = new_stream();
    OK(aclrtSetStreamFailureMode(stream, ACL_STOP_ON_FAILURE));
    queue_failure(stream);
    EXPECT(aclrtSynchronizeStream(stream), ACL_ERROR_RT_SYS_DMA);
    CHECK(!runs_affine(model));
    OK(aclrtResetDeviceForce(0));
    OK(aclrtSetDevice(0));
    EXPECT(aclRecoverAllHcclTasks(1), ACL_ERROR_GE_FAILURE);
    EXPECT(aclRecoverAllHcclTasks(0), ACL_ERROR_GE_FAILURE);
    CHECK(message_has("model 2 cannot be recovered"));
    OK(softaclModelSetWorkMemory(lent, device_bytes(work_size), work_size));
    OK(aclRecoverAllHcclTasks(0));
    CHECK(runs_affine(model) && runs_affine(lent));
}

int main(void) {
    in_fresh_process(a_board_reaches_host_memory);
    in_fresh_process(models_are_recovered_after_a_reset);
    start_in(MODELS_DIR);
    buffers_are_checked(load("affine.om"));
    only_blocking_calls_allocate_a_null_output(load("affine.om"));
    a_queued_run_keeps_its_addresses_and_its_model();
    a_failed_operator_can_be_looked_up();
    a_range_models_failed_operator_can_be_looked_up();
    outputs_may_not_overlap(load("pair.om"));
    outputs_may_not_overlap(load("pair_range.om"));
    buffers_stay_outside_lent_blocks();
}
