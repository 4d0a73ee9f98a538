/* Gears, ranges, shapes that depend on data, and registered allocators. */
#include "models.h"

static void batch_gears(void) {
    uint32_t model = load("affine_gears.om");
    aclmdlDesc *desc = describe(model);
    aclmdlBatch batches;
    aclmdlIODims dims;
    size_t index, count;
    OK(aclmdlGetDynamicBatch(desc, &batches));
    CHECK(batches.batchCount == 3 && batches.batch[0] == 2 && batches.batch[1] == 4 && batches.batch[2] == 1);
    OK(aclmdlGetInputIndexByName(desc, ACL_DYNAMIC_TENSOR_NAME, &index));
    CHECK(index == 1 && aclmdlGetNumInputs(desc) == 2 && aclmdlGetInputSizeByIndex(desc, 1) == 4);
    OK(aclmdlGetInputDynamicGearCount(desc, -1, &count));
    OK(aclmdlGetCurOutputDims(desc, 0, &dims));
    CHECK(count == 0 && dims.dims[0] == 4);

    aclmdlDataset *input = floats(16, 1), *output = floats(16, 0);
    EXPECT(aclmdlExecute(model, input, output), ACL_ERROR_GE_PARAM_INVALID);
    OK(aclmdlExecute(model, add_floats(input, 2, 7), output));
    CHECK(holds(output, 0, 16, 5, 4));
    EXPECT(aclmdlSetDynamicBatchSize(model, input, 1, 0), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclmdlSetDynamicBatchSize(model, input, 2, 1), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclmdlSetDynamicBatchSize(model, input, 1, 3), ACL_ERROR_GE_DYNAMIC_BATCH_SIZE_INVALID);
    EXPECT(aclmdlSetDynamicBatchSize(load("affine.om"), input, 1, 2), ACL_ERROR_GE_DYNAMIC_BATCH_SIZE_INVALID);
    EXPECT(aclmdlSetDynamicBatchSize(0, input, 1, 2), ACL_ERROR_GE_EXEC_MODEL_ID_INVALID);
    EXPECT(aclmdlSetDynamicBatchSize(model, dataset_at(device_bytes(2), 2), 0, 2),
           ACL_ERROR_GE_DYNAMIC_INPUT_LENGTH_INVALID);
    OK(aclmdlSetDynamicBatchSize(model, input, 1, 1));
    OK(aclmdlGetCurOutputDims(desc, 0, &dims));
    CHECK(read_word(address_in(input, 1)) == 1 && dims.dims[0] == 1);

    /* Each dataset keeps its own gear, and needs room only for that. */
    aclmdlDataset *other = add_floats(floats(8, 0), 1, 0), *small = floats(4, 0);
    OK(aclmdlSetDynamicBatchSize(model, other, 1, 2));
    OK(aclmdlExecute(model, input, small));
    CHECK(holds(small, 0, 4, 5, 4));
    EXPECT(aclmdlExecute(model, other, small), ACL_ERROR_GE_FAILURE);

    aclmdlDataset *described = add_floats(floats(4, 2), 1, 0);
    set_shape(described, 0, 1, 4);
    OK(aclmdlExecute(model, described, small));
    CHECK(holds(small, 0, 4, 9, 4) && aclGetTensorDescDim(aclmdlGetDatasetTensorDesc(small, 0), 0) == 1);
    set_shape(described, 0, 3, 4);
    EXPECT(aclmdlExecute(model, described, output), ACL_ERROR_GE_DYNAMIC_BATCH_SIZE_INVALID);
}

static void image_gears(void) {
    uint32_t model = load("image_gears.om");
    aclmdlHW sizes;
    OK(aclmdlGetDynamicHW(describe(model), 77, &sizes));
    CHECK(sizes.hwCount == 2 && sizes.hw[0][0] == 2 && sizes.hw[0][1] == 3);
    aclmdlDataset *input = add_floats(floats(6, 1), 2, 0), *output = floats(6, 0);
    EXPECT(aclmdlSetDynamicHWSize(model, input, 1, 3, 2), ACL_ERROR_GE_DYNAMIC_BATCH_SIZE_INVALID);
    OK(aclmdlSetDynamicHWSize(model, input, 1, 2, 3));
    EXPECT(read_word(address_in(input, 1)), 2 | 3ull << 32);
    OK(aclmdlExecute(model, input, output));
    CHECK(holds(output, 0, 6, -1, -1));
}

static void dims_gears_follow_the_order_of_the_flag(void) {
    uint32_t model = load("dims_gears.om");
    aclmdlDesc *desc = describe(model);
    aclmdlIODims gears[2];
    size_t count;
    EXPECT(aclmdlGetInputDynamicGearCount(desc, 0, &count), ACL_ERROR_INVALID_PARAM);
    OK(aclmdlGetInputDynamicGearCount(desc, -1, &count));
    EXPECT(aclmdlGetInputDynamicDims(desc, -1, gears, 1), ACL_ERROR_INVALID_PARAM);
    OK(aclmdlGetInputDynamicDims(desc, -1, gears, count));
    CHECK(count == 2 && gears[1].dimCount == 4 && memcmp(gears[1].dims, (int64_t[]){1, 8, 5, 3}, 32) == 0);
    aclmdlDataset *input = add_floats(add_floats(floats(6, 1), 4, 20), 2, 0), *output = add_floats(floats(6, 0), 4, 0);
    OK(aclmdlSetInputDynamicDims(model, input, 2, &gears[0]));
    OK(aclmdlExecute(model, input, output));
    CHECK(holds(output, 0, 6, -1, -1) && holds(output, 1, 4, -20, -1));
    size_t list[2];
    OK(softaclModelGetCurrentGear(model, list, 2, &count));
    CHECK(count == 2 && list[0] == 4 && list[1] == 2);
    OK(softaclModelGetGearInputs(model, list, 1, &count));
    CHECK(count == 2 && list[0] == 1 && list[1] == 2);
    gears[0].dims[1] = 8;
    EXPECT(aclmdlSetInputDynamicDims(model, input, 2, &gears[0]), ACL_ERROR_GE_DYNAMIC_BATCH_SIZE_INVALID);
    gears[1].dims[0] = 2;
    EXPECT(aclmdlSetInputDynamicDims(model, input, 2, &gears[1]), ACL_ERROR_GE_DYNAMIC_INPUT_LENGTH_INVALID);
    gears[0].dimCount = 2;
    EXPECT(aclmdlSetInputDynamicDims(model, input, 2, &gears[0]), ACL_ERROR_GE_DYNAMIC_INPUT_LENGTH_INVALID);
}

static void ranges(void) {
    uint32_t model = load("affine_range.om");
    aclmdlDataset *input = add_floats(floats(36, 1), 1, 0), *output = floats(24, 0);
    EXPECT(aclmdlExecute(model, aclmdlCreateDataset(), output), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclmdlExecute(model, input, output), ACL_ERROR_INVALID_PARAM);
    for (int rows = 0; rows <= 9; rows++) {
        set_shape(input, 0, rows, 4);
        aclError expected = rows == 0 || rows == 9 ? ACL_ERROR_INVALID_PARAM : rows > 6 ? ACL_ERROR_GE_FAILURE : 0;
        EXPECT(aclmdlExecute(model, input, output), expected);
        EXPECT(aclmdlExecuteAsync(model, input, output, NULL), expected);
        OK(aclrtSynchronizeStream(NULL));
        if (expected != ACL_SUCCESS) continue;
        aclTensorDesc *result = aclmdlGetDatasetTensorDesc(output, 0);
        CHECK(holds(output, 0, rows * 4, 5, 4) && aclGetTensorDescType(result) == ACL_FLOAT);
        CHECK(aclGetTensorDescDim(result, 0) == rows);
        EXPECT(aclGetDataBufferSizeV2(aclmdlGetDatasetBuffer(output, 0)), 96);
    }

    aclrtStream stream = new_stream();
    void *gate = close_gate(stream);
    set_shape(input, 0, 3, 4);
    OK(aclmdlExecuteAsync(model, input, output, stream));
    EXPECT(aclGetTensorDescSize(aclmdlGetDatasetTensorDesc(output, 0)), 48);
    open_gate(gate);
    OK(aclrtSynchronizeStream(stream));

    aclmdlDataset *empty = dataset_at(NULL, 0), *result = dataset_at(NULL, 0);
    set_shape(empty, 0, 0, 4);
    OK(aclmdlExecute(load("affine_open.om"), empty, result));
    CHECK(address_in(result, 0) == NULL && aclGetTensorDescDim(aclmdlGetDatasetTensorDesc(result, 0), 1) == 4);
}

static void a_shape_that_depends_on_data(void) {
    uint32_t model = load("nonzero.om");
    aclmdlDataset *input = floats(8, 0), *output = dataset_at(NULL, 0), *roomy = floats(16, 0);
    OK(aclmdlExecute(model, input, output));
    CHECK(aclGetDataBufferSizeV2(aclmdlGetDatasetBuffer(output, 0)) == 64 && read_word(address_in(output, 0)) == 1);
    OK(aclmdlExecuteAsync(model, input, roomy, NULL));
    EXPECT(aclGetTensorDescDim(aclmdlGetDatasetTensorDesc(roomy, 0), 1), 7);
    EXPECT(aclmdlExecuteAsync(model, floats(8, 1), floats(14, 0), NULL), ACL_ERROR_GE_FAILURE);
    CHECK(message_has("needs 64 bytes"));
    OK(aclrtSynchronizeStream(NULL));
}

static void a_range_output_may_be_declared_short(void) {
    uint32_t model = load("affine_range.om");
    aclmdlDataset *input = floats(8, 1), *output = dataset_at(device_bytes(32), 16);
    set_shape(input, 0, 2, 4);
    OK(aclmdlExecute(model, input, output));
    CHECK(holds(output, 0, 8, 5, 4));
    OK(aclmdlExecuteAsync(model, input, output, NULL));
    OK(aclrtSynchronizeStream(NULL));
    EXPECT(aclmdlExecute(model, input, floats(4, 0)), ACL_ERROR_GE_FAILURE);
    EXPECT(aclmdlExecute(load("affine.om"), input, output), ACL_ERROR_GE_FAILURE);

    unsigned char *block = device_bytes(128);
    aclmdlDataset *neighbour = dataset_at(block + 16, 32);
    set_shape(neighbour, 0, 2, 4);
    EXPECT(aclmdlExecute(model, neighbour, dataset_at(block, 16)), ACL_ERROR_GE_FAILURE);
}

static _Atomic int blocks_lent, blocks_out;
static _Atomic size_t largest_block = SIZE_MAX;

static void *lend(aclrtAllocator allocator, size_t size) {
    (void)allocator;
    if (size > largest_block) return NULL;
    blocks_lent++;
    blocks_out++;
    return device_bytes(size);
}

static void take_back(aclrtAllocator allocator, aclrtAllocatorBlock block) {
    (void)allocator;
    blocks_out--;
    OK(aclrtFree(block));
}

static void *address_of(aclrtAllocatorBlock block) { return block; }

static aclrtStream stream_with_allocator(void) {
    aclrtStream stream = new_stream();
    aclrtAllocatorDesc desc = aclrtAllocatorCreateDesc();
    OK(aclrtAllocatorSetObjToDesc(desc, desc));
    OK(aclrtAllocatorSetAllocFuncToDesc(desc, lend));
    OK(aclrtAllocatorSetFreeFuncToDesc(desc, take_back));
    OK(aclrtAllocatorSetGetAddrFromBlockFuncToDesc(desc, address_of));
    OK(aclrtAllocatorRegister(stream, desc));
    return stream;
}

static void a_registered_allocator_ends_balanced(void) {
    aclrtStream stream = stream_with_allocator();
    aclmdlDataset *input = floats(8, 1), *output = floats(8, 0);
    set_shape(input, 0, 2, 4);
    OK(aclmdlExecuteAsync(load("affine.om"), input, floats(8, 0), stream));
    OK(aclmdlExecuteAsync(load("affine_open.om"), input, output, stream));
    OK(aclrtSynchronizeStream(stream));
    CHECK(blocks_lent == 1 && blocks_out == 0 && holds(output, 0, 8, 5, 4));

    for (int ranged = 0; ranged < 2; ranged++) {
        uint32_t model;
        const char *flag = ranged ? "--input_shape=x:1~8,4" : "--input_shape=x:2,4";
        OK(softaclModelLoadOnnx("affine.onnx", &flag, 1, stream, &model));
        CHECK(blocks_out == 2 && runs_affine(model));
        OK(softaclModelStart(model, 1));
        OK(softaclModelSubmitAndWait(model, input, output));
        OK(aclmdlUnload(model));
        EXPECT(blocks_out, 0);
    }
}

/* Runs a form of the affine model into a NULL output, with aclmdlExecute if there is no stream. */
static void *allocated_output(uint32_t model, aclrtStream stream) {
    aclmdlDataset *input = floats(8, 1), *output = dataset_at(NULL, 0);
    set_shape(input, 0, 2, 4);
    OK(stream ? aclmdlExecuteV2(model, input, output, stream, aclmdlCreateExecConfigHandle())
              : aclmdlExecute(model, input, output));
    CHECK(holds(output, 0, 8, 5, 4));
    return address_in(output, 0);
}

static void outputs_come_from_the_allocator_on_request(void) {
    aclrtStream stream = stream_with_allocator();
    uint32_t model = load("affine_open.om");
    void *output = allocated_output(model, stream);
    EXPECT(blocks_out, 0);
    OK(aclrtFree(output));

    EXPECT(softaclModelUseStreamAllocator(0, true), ACL_ERROR_GE_EXEC_MODEL_ID_INVALID);
    OK(softaclModelUseStreamAllocator(model, true));
    void *borrowed = allocated_output(model, stream), *plain = allocated_output(model, new_stream());
    EXPECT(blocks_out, 1);
    OK(softaclModelFreeOutput(plain));
    OK(aclmdlUnload(model));
    EXPECT(blocks_out, 1);
    OK(softaclModelFreeOutput(borrowed));
    EXPECT(blocks_out, 0);
    CHECK(softaclModelFreeOutput(borrowed) != ACL_SUCCESS && softaclModelFreeOutput(NULL) != ACL_SUCCESS);

    /* This model holds two blocks of its own, and aclmdlExecute uses the stream that it was loaded on. */
    const char *flag = "--input_shape=x:2,4";
    OK(softaclModelLoadOnnx("affine.onnx", &flag, 1, stream, &model));
    OK(softaclModelUseStreamAllocator(model, true));
    output = allocated_output(model, NULL);
    EXPECT(blocks_out, 3);
    OK(softaclModelFreeOutput(output));
    largest_block = 0;
    EXPECT(aclmdlExecute(model, floats(8, 1), dataset_at(NULL, 0)), ACL_ERROR_GE_MEMORY_ALLOCATION);
    largest_block = SIZE_MAX;
    OK(softaclModelUseStreamAllocator(model, false));
    output = allocated_output(model, NULL);
    EXPECT(blocks_out, 2);
    OK(aclrtFree(output));
    OK(aclmdlUnload(model));

    /* A failed run gives its output back. */
    aclmdlDataset *input = add_floats(floats(4, 0), 1, 99), *unset = dataset_at(NULL, 0);
    OK(softaclModelUseStreamAllocator(model = load("lookup.om"), true));
    int before = blocks_lent;
    CHECK(aclmdlExecuteV2(model, input, unset, stream, aclmdlCreateExecConfigHandle()) != ACL_SUCCESS);
    CHECK(blocks_lent == before + 1 && blocks_out == 0 && address_in(unset, 0) == NULL);
}

int main(void) {
    start_in(MODELS_DIR);
    batch_gears();
    image_gears();
    dims_gears_follow_the_order_of_the_flag();
    ranges();
    a_shape_that_depends_on_data();
    a_range_output_may_be_declared_short();
    a_registered_allocator_ends_balanced();
    outputs_come_from_the_allocator_on_request();
}
