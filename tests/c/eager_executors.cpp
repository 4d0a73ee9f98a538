/* Queries of descriptors, lists, and repeatable executors with their address setters. */
#include "check.h"

#include <aclnnop/aclnn_add.h>
#include <aclnnop/aclnn_clamp.h>
#include <aclnnop/aclnn_foreach_neg.h>
#include <vector>

using Numbers = std::vector<int64_t>;

static aclTensor *integer_at(void *data, int64_t offset = 0) {
    return aclCreateTensor(nullptr, 0, ACL_INT64, nullptr, offset, ACL_FORMAT_ND, nullptr, 0, data);
}

static void *holding(int64_t value) {
    void *block = device_bytes(16);
    write_word(block, value);
    return block;
}

static int64_t value_at(void *data) {
    OK(aclrtSynchronizeStream(nullptr));
    return read_word(data);
}

static Numbers query(aclnnStatus (*get)(const aclTensor *, int64_t **, uint64_t *), const aclTensor *tensor) {
    int64_t *array;
    uint64_t length;
    OK(get(tensor, &array, &length));
    Numbers numbers(array, array + length);
    delete[] array;
    return numbers;
}

static void a_descriptor_gives_back_its_arguments() {
    const int64_t dims[] = {2, 3}, strides[] = {1, 4}, storage = 40;
    void *block = device_bytes(320), *address;
    aclTensor *tensor = integer_at(nullptr);
    CHECK(query(aclGetViewShape, tensor).empty());
    OK(aclInitTensor(tensor, dims, 2, ACL_COMPLEX64, strides, 5, ACL_FORMAT_NCHW, &storage, 1, block));
    EXPECT(aclInitTensor(tensor, dims, 2, ACL_FLOAT, strides, -1, ACL_FORMAT_ND, &storage, 1, block), 161002);
    CHECK((query(aclGetViewShape, tensor) == Numbers{2, 3} && query(aclGetViewStrides, tensor) == Numbers{1, 4}));
    CHECK(query(aclGetStorageShape, tensor) == Numbers{40});
    int64_t offset;
    aclFormat format;
    aclDataType type;
    OK(aclGetViewOffset(tensor, &offset));
    OK(aclGetFormat(tensor, &format));
    OK(aclGetDataType(tensor, &type));
    OK(aclGetRawTensorAddr(tensor, &address));
    CHECK(offset == 5 && format == ACL_FORMAT_NCHW && type == ACL_COMPLEX64 && address == block);
    OK(aclSetRawTensorAddr(tensor, nullptr));
    OK(aclGetRawTensorAddr(tensor, &address));
    CHECK(address == nullptr);
    EXPECT(aclGetViewOffset(tensor, nullptr), 161001);
    EXPECT(aclGetViewOffset(nullptr, &offset), 161001);
    OK(aclDestroyTensor(tensor));
    EXPECT(aclSetRawTensorAddr(tensor, block), 161002);
}

template <typename Array>
static void expect_size(Array *array, aclnnStatus (*get)(const Array *, uint64_t *), aclnnStatus (*destroy)(const Array *), int size) {
    uint64_t found;
    OK(get(array, &found));
    EXPECT(found, size);
    OK(destroy(array));
    EXPECT(get(array, &found), 161002);
    OK(destroy(nullptr));
}

static void arrays_have_sizes_and_lists_own_their_elements() {
    int64_t integers[] = {1, 2, 3};
    const float floats[] = {1, 2};
    const bool bools[] = {true};
    expect_size(aclCreateIntArray(integers, 3), aclGetIntArraySize, aclDestroyIntArray, 3);
    expect_size(aclCreateIntArray(nullptr, 0), aclGetIntArraySize, aclDestroyIntArray, 0);
    expect_size(aclCreateFloatArray(floats, 2), aclGetFloatArraySize, aclDestroyFloatArray, 2);
    expect_size(aclCreateBoolArray(bools, 1), aclGetBoolArraySize, aclDestroyBoolArray, 1);
    CHECK(aclCreateIntArray(nullptr, 1) == nullptr && aclCreateIntArray(integers, UINT64_MAX) == nullptr);
    aclTensor *tensors[] = {integer_at(nullptr), nullptr};
    aclScalar *scalar = aclCreateScalar(integers, ACL_INT64);
    expect_size(aclCreateTensorList(tensors, 2), aclGetTensorListSize, aclDestroyTensorList, 2);
    expect_size(aclCreateScalarList(&scalar, 1), aclGetScalarListSize, aclDestroyScalarList, 1);
    EXPECT(aclDestroyTensor(tensors[0]), 161002);
    EXPECT(aclDestroyScalar(scalar), 161002);
}

static void each_launch_keeps_the_addresses_that_it_had() {
    int64_t ten = 10;
    char *first = (char *)holding(0), *second = (char *)holding(0);
    aclTensor *x = integer_at(nullptr), *y = integer_at(holding(2)), *out = integer_at(first, 1);
    aclOpExecutor *executor;
    uint64_t size;
    OK(aclnnAddGetWorkspaceSize(x, y, aclCreateScalar(&ten, ACL_INT64), out, &size, &executor));
    OK(aclSetAclOpExecutorRepeatable(executor));
    EXPECT(aclnnAdd(nullptr, 0, executor, nullptr), 161001);

    void *three = holding(3), *four = holding(4), *five = holding(5), *address;
    void *gate = close_gate(nullptr);
    OK(aclSetInputTensorAddr(executor, 0, x, three));
    OK(aclnnAdd(nullptr, 0, executor, nullptr));
    OK(aclSetTensorAddr(executor, 1, y, four));
    OK(aclSetOutputTensorAddr(executor, 0, out, second));
    OK(aclnnAdd(nullptr, 0, executor, nullptr));
    OK(aclSetTensorAddr(executor, 0, x, five));
    OK(aclGetRawTensorAddr(x, &address));
    CHECK(address == five);

    EXPECT(aclSetInputTensorAddr(executor, 2, x, three), 161002);
    EXPECT(aclSetOutputTensorAddr(executor, 1, out, three), 161002);
    EXPECT(aclSetTensorAddr(executor, 0, nullptr, three), 561103);
    EXPECT(aclSetTensorAddr(nullptr, 0, x, three), 561103);
    OK(aclSetTensorAddr(executor, 2, out, (void *)UINTPTR_MAX));
    EXPECT(aclnnAdd(nullptr, 0, executor, nullptr), 161002);
    OK(aclDestroyAclOpExecutor(executor));
    EXPECT(aclnnAdd(nullptr, 0, executor, nullptr), 561103);
    open_gate(gate);
    EXPECT(value_at(first + 8), 23);
    EXPECT(value_at(second + 8), 43);
}

static void an_in_place_tensor_is_an_input_and_an_output() {
    int64_t one = 1;
    void *sum = holding(7);
    aclTensor *self = integer_at(nullptr), *other = integer_at(nullptr);
    aclOpExecutor *executor;
    uint64_t size;
    OK(aclnnInplaceAddGetWorkspaceSize(self, other, aclCreateScalar(&one, ACL_INT64), &size, &executor));
    OK(aclSetAclOpExecutorRepeatable(executor));
    OK(aclSetInputTensorAddr(executor, 1, other, holding(5)));
    OK(aclSetOutputTensorAddr(executor, 0, self, sum));
    for (int i = 0; i < 3; i++) OK(aclnnInplaceAdd(nullptr, 0, executor, nullptr));
    EXPECT(value_at(sum), 22);
}

static void an_absent_tensor_keeps_its_index() {
    void *result = holding(0);
    aclTensor *x = integer_at(holding(9)), *most = integer_at(nullptr);
    aclOpExecutor *executor;
    uint64_t size;
    OK(aclnnClampTensorGetWorkspaceSize(x, nullptr, most, integer_at(result), &size, &executor));
    EXPECT(aclSetInputTensorAddr(executor, 1, most, result), 161002);
    OK(aclSetInputTensorAddr(executor, 2, most, holding(4)));
    OK(aclnnClampTensor(device_bytes(size + 1), size, executor, nullptr));
    EXPECT(value_at(result), 4);
}

static void the_tensors_of_a_list_move_one_by_one() {
    aclTensor *from[] = {integer_at(nullptr), integer_at(nullptr)}, *to[] = {integer_at(nullptr), integer_at(nullptr)};
    aclTensorList *inputs = aclCreateTensorList(from, 2), *outputs = aclCreateTensorList(to, 2);
    void *first = holding(0), *second = holding(0);
    aclOpExecutor *executor;
    uint64_t size;
    OK(aclnnForeachNegGetWorkspaceSize(inputs, outputs, &size, &executor));
    OK(aclSetAclOpExecutorRepeatable(executor));
    OK(aclSetDynamicInputTensorAddr(executor, 0, 0, inputs, holding(1)));
    OK(aclSetInputTensorAddr(executor, 1, from[1], holding(2)));
    OK(aclSetDynamicOutputTensorAddr(executor, 0, 0, outputs, first));
    EXPECT(aclnnForeachNeg(nullptr, 0, executor, nullptr), 161001);
    CHECK(message_has("out[1]"));
    OK(aclSetDynamicTensorAddr(executor, 1, 1, outputs, second));
    EXPECT(aclSetDynamicTensorAddr(executor, 2, 0, outputs, second), 161002);
    EXPECT(aclSetDynamicTensorAddr(executor, 0, 2, inputs, second), 161002);
    OK(aclnnForeachNeg(nullptr, 0, executor, nullptr));
    CHECK(value_at(first) == -1 && value_at(second) == -2);
}

/* The stream collects a long run of small operators in batches, and must still run them if nothing waits. */
static void a_long_run_ends_without_a_wait() {
    int64_t one = 1;
    void *sum = holding(0);
    aclScalar *step = aclCreateScalar(&one, ACL_INT64);
    aclOpExecutor *executor;
    uint64_t size;
    OK(aclnnInplaceAddsGetWorkspaceSize(integer_at(sum), step, step, &size, &executor));
    OK(aclSetAclOpExecutorRepeatable(executor));
    for (uint64_t count = 1; count <= 200; count++) {
        OK(aclnnInplaceAdds(nullptr, 0, executor, nullptr));
        while (read_word(sum) != count) usleep(20);
    }
}

static void the_caller_cannot_run_far_ahead() {
    int64_t one = 1, length = 2048, launches = 7000;
    void *sums = device_bytes(8 * length);
    aclTensor *tensor = aclCreateTensor(&length, 1, ACL_INT64, nullptr, 0, ACL_FORMAT_ND, &length, 1, sums);
    aclScalar *step = aclCreateScalar(&one, ACL_INT64);
    aclOpExecutor *executor;
    uint64_t size;
    OK(aclnnInplaceAddsGetWorkspaceSize(tensor, step, step, &size, &executor));
    OK(aclSetAclOpExecutorRepeatable(executor));
    for (int i = 0; i < launches; i++) OK(aclnnInplaceAdds(nullptr, 0, executor, nullptr));
    CHECK(read_word(sums) > 1000);
    EXPECT(value_at(sums), launches);
}

int main() {
    OK(aclInit(nullptr));
    OK(aclnnInit(nullptr));
    OK(aclrtSetDevice(0));
    a_descriptor_gives_back_its_arguments();
    arrays_have_sizes_and_lists_own_their_elements();
    each_launch_keeps_the_addresses_that_it_had();
    an_in_place_tensor_is_an_input_and_an_output();
    an_absent_tensor_keeps_its_index();
    the_tensors_of_a_list_move_one_by_one();
    a_long_run_ends_without_a_wait();
    the_caller_cannot_run_far_ahead();
    OK(aclnnFinalize());
    return 0;
}
