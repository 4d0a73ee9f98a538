/* Allocation, registration, allocators and data buffers. */
#include "check.h"

static aclrtMemLocationType location_of(const void *address) {
    aclrtPtrAttributes attributes;
    OK(aclrtPointerGetAttributes(address, &attributes));
    return attributes.location.type;
}

static void expect_usable(void *block, size_t size) {
    EXPECT((uintptr_t)block % 512, 0);
    OK(aclrtMemset(block, SIZE_MAX, 0, size));
    EXPECT(aclrtMemset(block, SIZE_MAX, 0, size + 1), ACL_ERROR_RT_PARAM_INVALID);
}

static void allocators_pad_differently(void) {
    void *block = NULL;
    OK(aclrtMalloc(&block, 33, (aclrtMemMallocPolicy)77));
    expect_usable(block, 96);
    OK(aclrtMallocAlign32(&block, 33, ACL_MEM_MALLOC_NORMAL_ONLY));
    expect_usable(block, 64);
    OK(aclrtMallocWithCfg(&block, 33, ACL_MEM_MALLOC_HUGE_ONLY | ACL_MEM_TYPE_HIGH_BAND_WIDTH, NULL));
    expect_usable(block, 33);
    expect_usable(pinned_bytes(33), 33);
    EXPECT(aclrtMalloc(&block, SIZE_MAX, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclrtMalloc(NULL, 8, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_INVALID_PARAM);
}

static void the_whole_card_can_be_taken(void) {
    size_t before = 0, after = 0, total = 0;
    void *pool = NULL, *more = NULL;
    OK(aclrtGetMemInfo(ACL_HBM_MEM, &before, &total));
    OK(aclrtMalloc(&pool, 60ULL << 30, ACL_MEM_MALLOC_HUGE_FIRST));
    write_word((char *)pool + (59ULL << 30), 1);
    EXPECT(aclrtMalloc(&more, 5ULL << 30, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_RT_MEMORY_ALLOCATION);
    OK(aclrtFree(pool));
    OK(aclrtGetMemInfo(ACL_HBM_MEM, &after, &total));
    CHECK(after == before && total == 64ULL << 30);
    OK(aclrtGetMemInfo(ACL_DDR_MEM, &after, &total));
    CHECK(after == 0 && total == 0);
}

static void bad_frees_are_refused(void) {
    unsigned char *device = device_bytes(128), *pinned = pinned_bytes(128);
    EXPECT(location_of(device + 100), ACL_MEM_LOCATION_TYPE_DEVICE);
    EXPECT(location_of(pinned + 100), ACL_MEM_LOCATION_TYPE_HOST);
    EXPECT(location_of(&device), ACL_MEM_LOCATION_TYPE_UNREGISTERED);
    EXPECT(aclrtFree(NULL), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclrtFree(device + 64), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtFree(pinned), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtFreeHost(device), ACL_ERROR_RT_PARAM_INVALID);
    void *gate = close_gate(NULL);
    OK(aclrtMemsetAsync(device, 8, 0, 8, NULL));
    OK(aclrtFree(device));
    device_bytes(128);
    EXPECT(aclrtFree(device), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtMemcpy(device, 8, pinned, 8, ACL_MEMCPY_HOST_TO_DEVICE), ACL_ERROR_RT_PARAM_INVALID);
    open_gate(gate);
    EXPECT(aclrtSynchronizeStream(NULL), ACL_ERROR_RT_SYS_DMA);
}

static void registered_memory_is_pinned(void) {
    static _Alignas(4096) unsigned char pages[8192];
    void *mapped = NULL, *device = device_bytes(8);
    EXPECT(aclrtHostRegisterV2(pages + 1, 4096, ACL_HOST_REG_PINNED), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtHostRegisterV2(pages, 4096, 0), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtHostRegisterV2(pages, 8192, ACL_HOST_REG_PINNED));
    EXPECT(aclrtHostRegisterV2(pages + 4096, 8, ACL_HOST_REG_PINNED), ACL_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    EXPECT(aclrtHostGetDevicePointer(pages, &mapped, 0), ACL_ERROR_RT_PARAM_INVALID);
    void *gate = close_gate(NULL);
    OK(aclrtMemcpyAsync(device, 8, pages, 8, ACL_MEMCPY_HOST_TO_DEVICE, NULL));
    memset(pages, 0xff, 8);
    open_gate(gate);
    OK(aclrtSynchronizeStream(NULL));
    CHECK(read_word(device) == UINT64_MAX);
    OK(aclrtHostUnregister(pages));
    EXPECT(aclrtHostUnregister(pages), ACL_ERROR_HOST_MEMORY_NOT_REGISTERED);

    void *pinned = pinned_bytes(100), *again = NULL;
    OK(aclrtHostRegister(pinned, 100, ACL_HOST_REGISTER_MAPPED, &mapped));
    OK(aclrtHostGetDevicePointer(pinned, &again, 0));
    CHECK(again == mapped);
    OK(aclrtHostUnregister(pinned));
    OK(aclrtFreeHost(pinned));
}

static void *take(aclrtAllocator allocator, size_t size) { return size ? allocator : NULL; }
static void give_back(aclrtAllocator allocator, aclrtAllocatorBlock block) { CHECK(allocator == block); }
static void *address(aclrtAllocatorBlock block) { return block; }

static void registration_copies_the_descriptor(void) {
    aclrtStream stream = new_stream();
    aclrtAllocatorDesc descriptor = aclrtAllocatorCreateDesc(), found = NULL;
    aclrtAllocator object = NULL;
    aclrtAllocatorFreeFunc function = NULL;
    OK(aclrtAllocatorSetObjToDesc(descriptor, &stream));
    OK(aclrtAllocatorSetAllocFuncToDesc(descriptor, take));
    OK(aclrtAllocatorSetFreeFuncToDesc(descriptor, give_back));
    EXPECT(aclrtAllocatorRegister(stream, descriptor), ACL_ERROR_INVALID_PARAM);
    OK(aclrtAllocatorSetGetAddrFromBlockFuncToDesc(descriptor, address));
    EXPECT(aclrtAllocatorRegister(NULL, descriptor), ACL_ERROR_INVALID_PARAM);
    OK(aclrtAllocatorRegister(stream, descriptor));
    OK(aclrtAllocatorDestroyDesc(descriptor));
    OK(aclrtAllocatorGetByStream(stream, &found, &object, NULL, &function, NULL, NULL));
    CHECK(found == descriptor && object == &stream && function == give_back);
    OK(aclrtAllocatorUnregister(stream));
    OK(aclrtAllocatorUnregister(stream));
    EXPECT(aclrtAllocatorGetByStream(stream, &found, NULL, NULL, NULL, NULL, NULL), ACL_ERROR_INVALID_PARAM);
}

static void data_buffers_are_pairs(void) {
    aclDataBuffer *buffer = aclCreateDataBuffer(NULL, 0);
    OK(aclUpdateDataBuffer(buffer, &buffer, (1ULL << 32) + 5));
    CHECK(aclGetDataBufferAddr(buffer) == &buffer && aclGetDataBufferSizeV2(buffer) == (1ULL << 32) + 5);
    EXPECT(aclGetDataBufferSize(buffer), 5);
    OK(aclDestroyDataBuffer(buffer));
    EXPECT(aclDestroyDataBuffer(buffer), ACL_ERROR_INVALID_PARAM);
    CHECK(aclGetDataBufferAddr(NULL) == NULL && aclGetDataBufferSizeV2(NULL) == 0);
    CHECK(aclDataTypeSize(ACL_DT_UNDEFINED) == 0 && aclDataTypeSize(ACL_INT4) == 1);
    CHECK(aclDataTypeSize(ACL_BF16) == 2 && aclDataTypeSize((aclDataType)99) == 8);
    CHECK(aclFloatToFloat16(-1.5f) == 0xbe00 && aclFloat16ToFloat(0x7bff) == 65504.0f);
}

int main(void) {
    OK(aclrtSetDevice(0));
    allocators_pad_differently();
    the_whole_card_can_be_taken();
    bad_frees_are_refused();
    registered_memory_is_pinned();
    registration_copies_the_descriptor();
    data_buffers_are_pairs();
}
