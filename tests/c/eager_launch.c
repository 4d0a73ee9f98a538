/* Handles, threads and the refusals of both phases. A refused launch must leave memory as it was. */
#include "check.h"
#include "eager.h"

enum { LENGTH = 1024, BYTES = 4 * LENGTH };
static const uint64_t TWO_ONES = 0x3f8000003f800000;
static unsigned char *ones, *out;

static aclTensor *floats(void *data) { return vector_at(data, ACL_FLOAT, LENGTH); }

static void expect_refusal(aclnnStatus status, aclnnStatus code, const char *text) {
    EXPECT(status, code);
    CHECK(message_has(text));
    OK(aclrtSynchronizeDevice());
    EXPECT(read_word(out), 0);
}

static void phase_one_checks_its_handles(void) {
    aclTensor *x = floats(ones), *stale = floats(ones), *complex = vector_at(ones, ACL_COMPLEX64, 1);
    aclScalar *alpha = aclCreateScalar(&(float){1}, ACL_FLOAT);
    aclOpExecutor *executor;
    uint64_t size;
    OK(aclDestroyTensor(stale));
    expect_refusal(aclnnAddGetWorkspaceSize(stale, x, alpha, NULL, &size, &executor), 161001, "out must not be NULL");
    expect_refusal(aclnnAddGetWorkspaceSize(x, x, alpha, x, NULL, &executor), 161001, "workspaceSize must not");
    expect_refusal(aclnnAddGetWorkspaceSize(x, stale, alpha, x, &size, &executor), 161002, "other: aclTensor");
    expect_refusal(aclnnAddGetWorkspaceSize(x, x, (aclScalar *)x, x, &size, &executor), 161002, "alpha: ");
    expect_refusal(aclnnAddGetWorkspaceSize(complex, x, alpha, x, &size, &executor), 161002, "out must be complex");
    expect_refusal(aclDestroyTensor(stale), 161002, "EZ1001");
    aclTensor *blocked = aclCreateTensor(NULL, 0, ACL_FLOAT, NULL, 0, ACL_FORMAT_NC1HWC0, NULL, 0, ones);
    expect_refusal(aclnnAddGetWorkspaceSize(x, blocked, alpha, x, &size, &executor), 161002, "other has the format");
    OK(aclDestroyTensor(NULL));
    OK(aclDestroyScalar(NULL));
    CHECK(vector_at(ones, ACL_FLOAT, -1) == NULL && message_has("viewDims"));
    CHECK(vector_at(ones, (aclDataType)999, 1) == NULL && message_has("dataType"));
    CHECK(aclCreateScalar(NULL, ACL_FLOAT) == NULL && message_has("value"));
}

static void phase_two_checks_addresses(void) {
    static float pageable[LENGTH];
    void *freed = device_bytes(BYTES);
    OK(aclrtFree(freed));
    expect_refusal(queue_add(floats(ones), floats(ones + 256), 1, floats(out), NULL), 161002, "other spans 4096 bytes");
    expect_refusal(queue_add(floats(ones), floats(ones), 1, floats(out + 256), NULL), 161002, "out spans 4096 bytes");
    EXPECT(read_word(out + 256), 0);
    expect_refusal(queue_add(floats(freed), floats(ones), 1, floats(out), NULL), 161002, "self lies at");
    expect_refusal(queue_add(floats(pageable), floats(ones), 1, floats(out), NULL), 161002, "not device memory");
    expect_refusal(queue_add(floats(NULL), floats(ones), 1, floats(out), NULL), 161001, "address of self");
    expect_refusal(queue_add(floats(ones), vector_at(ones + 2, ACL_FLOAT, 1), 1, floats(out), NULL), 161002, "other starts");

    OK(aclrtSetDevice(1));
    void *elsewhere = device_bytes(BYTES);
    OK(aclrtSetDevice(0));
    expect_refusal(queue_add(floats(elsewhere), floats(ones), 1, floats(out), NULL), 161002, "self lies on device 1");
}

/* The conversion of `other` needs a workspace. */
static aclOpExecutor *mixed_sum(uint64_t *size) {
    return prepare_add(floats(ones), vector_at(ones, ACL_INT32, LENGTH), 0, floats(out), size);
}

static void phase_two_checks_the_workspace(void) {
    uint64_t size;
    OK(aclDestroyAclOpExecutor(mixed_sum(&size)));
    CHECK(size >= BYTES);
    unsigned char *workspace = device_bytes(size + 1), *small = device_bytes(64), *freed = device_bytes(size);
    OK(aclrtFree(freed));
    expect_refusal(aclnnAdd(NULL, size, mixed_sum(&size), NULL), 161001, "address of workspace");
    expect_refusal(aclnnAdd(workspace, size - 1, mixed_sum(&size), NULL), 161002, "workspaceSize is");
    expect_refusal(aclnnAdd(small, size, mixed_sum(&size), NULL), 161002, "workspace spans");
    expect_refusal(aclnnAdd(freed, size, mixed_sum(&size), NULL), 161002, "workspace lies at");
    aclOpExecutor *executor = prepare_add(floats(workspace), vector_at(ones, ACL_INT32, LENGTH), 0, floats(out), &size);
    expect_refusal(aclnnAdd(workspace, size, executor, NULL), 161002, "workspace overlaps self");

    aclrtStream stream = new_stream();
    void *gate = close_gate(stream), *doomed = device_bytes(size);
    OK(aclnnAdd(doomed, size, mixed_sum(&size), stream));
    OK(aclrtFree(doomed));
    open_gate(gate);
    expect_refusal(aclrtSynchronizeStream(stream), ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, "workspace: ");

    /* A tensor that is freed too early is still there for a stream that is only busy. */
    size_t long_fill = 32 << 20;
    void *filled = device_bytes(long_fill), *early = device_bytes(BYTES);
    for (int i = 0; i < 8; i++) OK(aclrtMemsetAsync(filled, long_fill, i, long_fill, stream));
    OK(queue_add(floats(ones), floats(ones), 1, floats(early), stream));
    OK(aclrtFree(early));
    OK(aclrtSynchronizeStream(stream));

    OK(aclnnAdd(workspace + 1, size, mixed_sum(&size), stream));
    OK(aclrtSynchronizeStream(stream));
    EXPECT(read_word(out), TWO_ONES);
    OK(aclrtMemset(out, BYTES, 0, BYTES));
}

static void *prepare_without_a_context(void *size) { return prepare_add(floats(ones), floats(ones), 0, floats(out), size); }

static void an_executor_runs_once_on_any_thread(void) {
    uint64_t size;
    void *executor;
    aclrtStream gone = new_stream();
    OK(aclrtDestroyStream(gone));
    expect_refusal(aclnnAdd(NULL, 0, prepare_without_a_context(&size), gone), 361001, "has been destroyed");
    expect_refusal(aclnnAdd(NULL, 0, NULL, NULL), 161001, "executor must not be NULL");

    OK(pthread_join(start_thread(prepare_without_a_context, &size), &executor));
    OK(aclnnAdd(NULL, 0, executor, NULL));
    OK(aclrtSynchronizeStream(NULL));
    EXPECT(read_word(out), TWO_ONES);
    write_word(out, 0);
    expect_refusal(aclnnAdd(NULL, 0, executor, NULL), 561103, "executor: ");
    EXPECT(aclDestroyAclOpExecutor(executor), 561103);
}

static void a_board_takes_host_memory(void) {
    static float values[LENGTH] = {3};
    OK(setenv("SOFTACL_RUN_MODE", "device", 1));
    OK(aclrtSetDevice(0));
    OK(queue_add(floats(values), floats(values), 2, floats(values), NULL));
    OK(aclrtSynchronizeStream(NULL));
    CHECK(values[0] == 9);
}

int main(void) {
    in_fresh_process(a_board_takes_host_memory);
    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
    ones = device_bytes(BYTES), out = device_bytes(BYTES);
    write_word(ones, TWO_ONES);
    phase_one_checks_its_handles();
    phase_two_checks_addresses();
    phase_two_checks_the_workspace();
    an_executor_runs_once_on_any_thread();
    return 0;
}
