/* Reserving addresses, and mapping physical memory at them. */
#include "check.h"
#include "eager.h"
#include "virtual_memory.h"

#define REFUSED(call) EXPECT(call, ACL_ERROR_RT_PARAM_INVALID)

static size_t free_bytes(void) {
    size_t available, total;
    OK(aclrtGetMemInfo(ACL_HBM_MEM, &available, &total));
    return available;
}

static long resident_pages(void) {
    long size, resident;
    FILE *file = fopen("/proc/self/statm", "r");
    EXPECT(fscanf(file, "%ld %ld", &size, &resident), 2);
    fclose(file);
    return resident;
}

static int next_descriptor(void) {
    int descriptor = dup(2);
    close(descriptor);
    return descriptor;
}

static void the_whole_device_costs_the_host_nothing(void) {
    static aclrtDrvMemHandle handles[8192];
    size_t before = free_bytes(), size = 10 * GRANULE, count = 0;
    long resident = resident_pages();
    int descriptor = next_descriptor();
    unsigned char *start = reserve(before / 8 * 9 + 1);
    EXPECT(free_bytes(), before);
    aclError status;
    while ((status = aclrtMallocPhysical(&handles[count], size, &ON_DEVICE_0, 0)) == ACL_SUCCESS) {
        OK(aclrtMapMem(start + count * size, size, 0, handles[count], 0));
        CHECK(++count < COUNT(handles));
    }
    EXPECT(status, ACL_ERROR_RT_MEMORY_ALLOCATION);
    EXPECT(count, before / size);
    CHECK((resident_pages() - resident) * getpagesize() < 64 << 20);
    EXPECT(next_descriptor(), descriptor);
    for (size_t i = 0; i < count; i++) {
        OK(aclrtUnmapMem(start + i * size));
        OK(aclrtFreePhysical(handles[i]));
    }
    EXPECT(free_bytes(), before);
    OK(aclrtReleaseMemAddress(start));
}

static void contents_follow_the_handle(void) {
    size_t before = free_bytes();
    unsigned char *one = reserve(512), *two = reserve(2 * GRANULE);
    aclrtDrvMemHandle handle = physical(GRANULE, &ON_DEVICE_0);
    OK(aclrtMapMem(one, GRANULE, 0, handle, 0));
    write_word(one + 8, 17);
    OK(aclrtUnmapMem(one));
    map_new(one, GRANULE, &ON_DEVICE_0);
    write_word(one + 8, 18);
    OK(aclrtUnmapMem(one));
    OK(aclrtReleaseMemAddress(one));
    OK(aclrtMapMem(two, GRANULE, 0, handle, 0));
    OK(aclrtMapMem(two + GRANULE, GRANULE, 0, handle, 0));
    OK(aclrtFreePhysical(handle));
    REFUSED(aclrtFreePhysical(handle));
    EXPECT(read_word(two + 8), 17);
    write_word(two, 19);
    OK(aclrtUnmapMem(two));
    EXPECT(read_word(two + GRANULE), 19);
    EXPECT(free_bytes(), before - GRANULE);
    OK(aclrtUnmapMem(two + GRANULE));
    EXPECT(free_bytes(), before);
    OK(aclrtReleaseMemAddress(two));
}

static aclnnStatus double_floats(void *data, int64_t count, aclrtStream stream) {
    return queue_add(vector_at(data, ACL_FLOAT, count), vector_at(data, ACL_FLOAT, count), 1,
                     vector_at(data, ACL_FLOAT, count), stream);
}

static void ranges_span_mappings_but_not_gaps(aclrtStream stream) {
    unsigned char *start = reserve(4 * GRANULE), *border = start + GRANULE - 8;
    float values[] = {1, 2, 3, 4};
    map_new(start, GRANULE, &ON_DEVICE_0);
    map_new(start + 2 * GRANULE, GRANULE, &ON_DEVICE_0);
    CHECK(aclrtMemcpy(border, 16, values, 16, ACL_MEMCPY_HOST_TO_DEVICE) != ACL_SUCCESS);
    CHECK(aclrtMemcpy(values, 16, start + GRANULE, 16, ACL_MEMCPY_DEVICE_TO_HOST) != ACL_SUCCESS);
    CHECK(message_has("nothing is mapped"));
    EXPECT(double_floats(border, 4, stream), ACLNN_ERR_PARAM_INVALID);

    map_new(start + GRANULE, GRANULE, &ON_DEVICE_0);
    OK(aclrtMemset(start, 3 * GRANULE, 0, 3 * GRANULE));
    OK(aclrtMemcpy(border, 16, values, 16, ACL_MEMCPY_HOST_TO_DEVICE));
    OK(double_floats(border, 4, stream));
    OK(aclrtSynchronizeStream(stream));
    OK(aclrtMemcpy(values, 16, border, 16, ACL_MEMCPY_DEVICE_TO_HOST));
    CHECK(values[0] == 2 && values[3] == 8);

    void *gate = close_gate(stream);
    OK(double_floats(border, 4, stream));
    OK(aclrtUnmapMem(start + GRANULE));
    open_gate(gate);
    CHECK(aclrtSynchronizeStream(stream) != ACL_SUCCESS);
    EXPECT(read_word(start + 2 * GRANULE), 0);
}

static void unmapping_under_a_running_task_is_no_crash(aclrtStream stream) {
    size_t size = 4 * GRANULE;
    for (int i = 0; i < 20; i++) {
        unsigned char *start = reserve(size);
        map_new(start, size, &ON_DEVICE_0);
        OK(aclrtMemsetAsync(start, size, 1, size, stream));
        usleep(100 * i);
        OK(aclrtUnmapMem(start));
        map_new(start, GRANULE, &ON_DEVICE_0);
        OK(aclrtUnmapMem(start));
        OK(aclrtReleaseMemAddress(start));
        aclError status = aclrtSynchronizeStream(stream);
        CHECK(status == ACL_SUCCESS || status == ACL_ERROR_RT_SYS_DMA);
    }
}

static void misuse_is_refused(void) {
    unsigned char *start = reserve(2 * GRANULE);
    aclrtDrvMemHandle handle = physical(2 * GRANULE, &ON_DEVICE_0);
    void *unused;
    REFUSED(aclrtReserveMemAddress(&unused, GRANULE, 64, NULL, 0));
    REFUSED(aclrtReserveMemAddress(&unused, GRANULE, 0, NULL, 2));
    EXPECT(aclrtReserveMemAddress(&unused, SIZE_MAX, 0, NULL, 0), ACL_ERROR_RT_MEMORY_ALLOCATION);
    EXPECT(aclrtMallocPhysical(&unused, SIZE_MAX, &ON_HOST, 0), ACL_ERROR_RT_MEMORY_ALLOCATION);
    REFUSED(aclrtMapMem(start + 4096, GRANULE, 0, handle, 0));
    REFUSED(aclrtMapMem(start, 4096, 0, handle, 0));
    REFUSED(aclrtMapMem(start, GRANULE, GRANULE, handle, 0));
    REFUSED(aclrtMapMem(start + GRANULE, 2 * GRANULE, 0, handle, 0));
    REFUSED(aclrtUnmapMem(start));
    OK(aclrtMapMem(start, 2 * GRANULE, 0, handle, 0));
    REFUSED(aclrtMapMem(start + GRANULE, GRANULE, 0, handle, 0));
    REFUSED(aclrtUnmapMem(start + GRANULE));
    REFUSED(aclrtFree(start));
    REFUSED(aclrtReleaseMemAddress(start));
}

static void another_device_needs_access(void) {
    unsigned char *start = reserve(2 * GRANULE);
    map_new(start, GRANULE, &ON_DEVICE_0);
    OK(aclrtSetDevice(1));
    aclrtMemAccessDesc access = {.flags = ACL_RT_MEM_ACCESS_FLAGS_READWRITE, .location = {1, ACL_MEM_LOCATION_TYPE_DEVICE}};
    EXPECT(double_floats(start, 4, NULL), ACLNN_ERR_PARAM_INVALID);
    REFUSED(aclrtMemSetAccess(start, 2 * GRANULE, &access, 1));
    OK(aclrtMemSetAccess(start, GRANULE, &access, 1));
    OK(double_floats(start, 4, NULL));
    OK(aclrtSynchronizeDevice());
    OK(aclrtResetDevice(1));
    OK(aclrtSetDevice(0));
}

static void a_reset_keeps_only_the_reservation(void) {
    unsigned char *start = reserve(GRANULE);
    aclrtDrvMemHandle handle = physical(GRANULE, &ON_DEVICE_0);
    OK(aclrtMapMem(start, GRANULE, 0, handle, 0));
    OK(aclrtResetDeviceForce(0));
    REFUSED(aclrtUnmapMem(start));
    REFUSED(aclrtFreePhysical(handle));
    OK(aclrtReleaseMemAddress(start));
}

int main(void) {
    OK(aclInit(NULL));
    size_t granularity = 0;
    aclrtPhysicalMemProp where = ON_DEVICE_0;
    OK(aclrtMemGetAllocationGranularity(&where, ACL_RT_MEM_ALLOC_GRANULARITY_RECOMMENDED, &granularity));
    EXPECT(granularity, GRANULE);
    OK(aclrtSetDevice(0));
    the_whole_device_costs_the_host_nothing();
    contents_follow_the_handle();
    ranges_span_mappings_but_not_gaps(new_stream());
    unmapping_under_a_running_task_is_no_crash(new_stream());
    misuse_is_refused();
    another_device_needs_access();
    a_reset_keeps_only_the_reservation();
    return aclFinalize();
}
