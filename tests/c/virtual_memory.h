/* Shared by the tests of virtual memory. Include check.h first. */
#ifndef SOFTACL_TESTS_VIRTUAL_MEMORY_H
#define SOFTACL_TESTS_VIRTUAL_MEMORY_H

#define GRANULE ((size_t)2 << 20)

static const aclrtPhysicalMemProp ON_DEVICE_0 = {.memAttr = ACL_HBM_MEM_HUGE, .location = {0, ACL_MEM_LOCATION_TYPE_DEVICE}};
static const aclrtPhysicalMemProp ON_HOST = {.memAttr = ACL_DDR_MEM_HUGE, .location = {0, ACL_MEM_LOCATION_TYPE_HOST}};

static inline unsigned char *reserve(size_t size) {
    void *start = NULL;
    OK(aclrtReserveMemAddress(&start, size, 0, NULL, 1));
    return start;
}

static inline aclrtDrvMemHandle physical(size_t size, const aclrtPhysicalMemProp *where) {
    aclrtDrvMemHandle handle = NULL;
    OK(aclrtMallocPhysical(&handle, size, where, 0));
    return handle;
}

/* Maps new memory, which is freed when it is unmapped. */
static inline void map_new(void *address, size_t size, const aclrtPhysicalMemProp *where) {
    aclrtDrvMemHandle handle = physical(size, where);
    OK(aclrtMapMem(address, size, 0, handle, 0));
    OK(aclrtFreePhysical(handle));
}

#endif
