/* Linear, 2-D and batch copies, and fills. */
#include "check.h"

static void checks_come_in_order(void) {
    char host[8] = "1234567", other[8];
    OK(aclrtMemcpy(NULL, 0, NULL, 0, (aclrtMemcpyKind)99));
    EXPECT(aclrtMemcpy(NULL, 0, host, 8, ACL_MEMCPY_DEFAULT), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclrtMemcpy(other, 0, host, 8, ACL_MEMCPY_INNER_DEVICE_TO_DEVICE), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclrtMemcpy(other, 7, host, 8, ACL_MEMCPY_DEFAULT), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtMemcpy(other, 8, host, 8, ACL_MEMCPY_DEFAULT), ACL_ERROR_RT_CONTEXT_NULL);
    OK(aclrtSetDevice(0));
    void *device = device_bytes(8);
    OK(aclrtMemcpy(device, 8, host, 8, ACL_MEMCPY_DEVICE_TO_HOST));
    OK(aclrtMemcpy(other, 8, device, 8, ACL_MEMCPY_HOST_TO_HOST));
    CHECK(strcmp(other, host) == 0);
}

static void pageable_memory_blocks(void) {
    OK(aclrtSetDevice(0));
    uint64_t host = 0, other = 0;
    void *device = device_bytes(8);
    OK(aclrtValueWrite(device, 9, 0, NULL));
    OK(aclrtMemcpyAsync(&host, 8, device, 8, ACL_MEMCPY_DEFAULT, NULL));
    EXPECT(host, 9);
    EXPECT(aclrtMemcpyAsync(&host, 8, device, 8, ACL_MEMCPY_HOST_TO_DEVICE, NULL), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtMemcpyAsync(&host, 8, &other, 8, ACL_MEMCPY_HOST_TO_HOST, NULL), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    OK(aclrtMemcpyAsync(&host, 8, device, 8, ACL_MEMCPY_DEVICE_TO_DEVICE, NULL));
    EXPECT(aclrtMemcpyAsync(device, 8, &host, 8, ACL_MEMCPY_HOST_TO_DEVICE, NULL), ACL_ERROR_RT_SYS_DMA);

    unsigned char *pinned = pinned_bytes(8);
    void *gate = close_gate(NULL);
    OK(aclrtMemcpyAsync(pinned, 8, device, 8, ACL_MEMCPY_HOST_TO_DEVICE, NULL));
    EXPECT(pinned[0], 0);
    open_gate(gate);
    OK(aclrtSynchronizeStream(NULL));
    EXPECT(pinned[0], 9);
}

static void a_board_shares_memory(void) {
    setenv("SOFTACL_RUN_MODE", "device", 1);
    OK(aclrtSetDevice(0));
    unsigned char *device = device_bytes(8), host = 0, other = 0;
    device[0] = 4;
    OK(aclrtMemcpyAsync(&host, 1, device, 1, ACL_MEMCPY_DEVICE_TO_DEVICE, NULL));
    OK(aclrtMemcpyAsync(&other, 1, &host, 1, ACL_MEMCPY_HOST_TO_HOST, NULL));
    OK(aclrtSynchronizeStream(NULL));
    EXPECT(other, 4);
}

static void rows_keep_their_gaps(void) {
    OK(aclrtSetDevice(0));
    unsigned char *device = device_bytes(16), *pinned = pinned_bytes(16);
    memset(pinned, '.', 9);
    OK(aclrtMemcpy2d(device, 4, "abXcdXef", 3, 2, 3, ACL_MEMCPY_HOST_TO_DEVICE));
    OK(aclrtMemcpy2dAsync(pinned, 3, device, 4, 2, 3, ACL_MEMCPY_DEVICE_TO_HOST, NULL));
    OK(aclrtSynchronizeStream(NULL));
    CHECK(strcmp((char *)pinned, "ab.cd.ef.") == 0);
    OK(aclrtMemcpy2d(device, 0, pinned, 0, 0, 3, ACL_MEMCPY_DEFAULT));
    EXPECT(aclrtMemcpy2d(device, 1, pinned, 2, 2, 1, ACL_MEMCPY_DEFAULT), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclrtMemcpy2d(device, 2, pinned, 2, 2, 1, ACL_MEMCPY_HOST_TO_HOST), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclrtMemcpy2d(device, SIZE_MAX, pinned, 2, 2, 3, ACL_MEMCPY_DEFAULT), ACL_ERROR_RT_PARAM_INVALID);
}

static void batches_name_the_bad_item(void) {
    OK(aclrtSetDevice(0));
    uint64_t values[] = {1, 2};
    void *targets[] = {device_bytes(8), device_bytes(8)}, *sources[] = {&values[0], &values[1]};
    size_t sizes[] = {8, 8}, start = 0, failed = 0;
    aclrtMemcpyBatchAttr attribute = {.dstLoc.type = ACL_MEM_LOCATION_TYPE_DEVICE};
    OK(aclrtMemcpyBatchAsync(targets, sizes, sources, sizes, 2, &attribute, &start, 1, &failed, NULL));
    OK(aclrtSynchronizeStream(NULL));
    CHECK(failed == SIZE_MAX && read_word(targets[0]) == 1 && read_word(targets[1]) == 2);
    sources[1] = targets[0];
#define BATCH(count) aclrtMemcpyBatch(targets, sizes, sources, sizes, count, &attribute, &start, 1, &failed)
    EXPECT(BATCH(2), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(failed, 1);
    EXPECT(BATCH(0), ACL_ERROR_INVALID_PARAM);
    OK(BATCH(1));
    start = 1;
    EXPECT(BATCH(1), ACL_ERROR_RT_PARAM_INVALID);
}

static void fills_stop_at_their_count(void) {
    OK(aclrtSetDevice(0));
    unsigned char *device = device_bytes(32);
    OK(aclrtMemsetD32Async(device, 32, 0x01020304, 5, NULL));
    OK(aclrtMemsetAsync(device, 32, 0x1ff, 1, NULL));
    OK(aclrtSynchronizeStream(NULL));
    CHECK(read_word(device) == 0x01020304010203ff && read_word(device + 16) == 0x01020304);
    EXPECT(aclrtMemset(device, 4, 0, 5), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtMemsetD32(device + 1, 16, 0, 1), ACL_ERROR_INVALID_PARAM);
}

int main(void) {
    in_fresh_process(checks_come_in_order);
    in_fresh_process(pageable_memory_blocks);
    in_fresh_process(a_board_shares_memory);
    in_fresh_process(rows_keep_their_gaps);
    in_fresh_process(batches_name_the_bad_item);
    in_fresh_process(fills_stop_at_their_count);
}
