/* Loading binaries, and each way of giving a kernel its arguments. */
#include "kernels.h"

#include <elf.h>

static aclrtFuncHandle scale, echo;
static uint64_t *target;

static void expect_scaled(uint64_t factor, uint64_t addend) {
    OK(aclrtSynchronizeStream(NULL));
    for (uint64_t block = 0; block < 100; block++) EXPECT(read_word(target + block), block * factor + addend);
}

static void lists(void) {
    aclrtArgsHandle list, again;
    aclrtParamHandle pointer, factor, placeholder;
    uint64_t *buffer;
    OK(aclrtKernelArgsInit(scale, &list));
    EXPECT(aclrtKernelArgsAppend(list, &target, 0, &pointer), ACL_ERROR_INVALID_PARAM);
    OK(aclrtKernelArgsAppend(list, &target, 8, &pointer));
    OK(aclrtKernelArgsAppend(list, &(uint32_t){3}, 4, &factor));
    OK(aclrtKernelArgsAppendPlaceHolder(list, &placeholder));
    EXPECT(aclrtKernelArgsGetPlaceHolderBuffer(list, factor, 8, (void **)&buffer), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtKernelArgsGetPlaceHolderBuffer(list, placeholder, 65536, (void **)&buffer), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtKernelArgsGetPlaceHolderBuffer(list, placeholder, 8, (void **)&buffer));
    EXPECT(aclrtKernelArgsAppend(list, &target, 8, &pointer), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    EXPECT(aclrtLaunchKernelWithConfig(scale, 100, NULL, NULL, list, NULL), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtKernelArgsFinalize(list));
    EXPECT(aclrtKernelArgsGetPlaceHolderBuffer(list, placeholder, 8, (void **)&buffer), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    EXPECT(aclrtLaunchKernelWithConfig(scale, 0, NULL, NULL, list, NULL), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclrtLaunchKernelWithConfig(scale, 65536, NULL, NULL, list, NULL), ACL_ERROR_RT_PARAM_INVALID);

    /* The launch has copied the list by the time that it changes. */
    void *gate = close_gate(NULL);
    *buffer = 5;
    OK(aclrtLaunchKernelWithConfig(scale, 100, NULL, NULL, list, NULL));
    *buffer = 6;
    EXPECT(aclrtKernelArgsParaUpdate(list, factor, &target, 8), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtKernelArgsParaUpdate(list, factor, &(uint32_t){4}, 4));
    open_gate(gate);
    expect_scaled(3, 5);
    EXPECT(aclrtLaunchKernelWithConfig(scale, 100, NULL, NULL, list, NULL), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtKernelArgsFinalize(list));
    OK(aclrtLaunchKernelWithConfig(scale, 100, NULL, NULL, list, NULL));
    expect_scaled(4, 6);

    size_t handle_size, room;
    OK(aclrtKernelArgsGetHandleMemSize(scale, &handle_size));
    OK(aclrtKernelArgsGetMemSize(scale, 20, &room));
    aclrtArgsHandle own = malloc(handle_size);
    OK(aclrtKernelArgsInitByUserMem(scale, own, malloc(room), room));
    OK(aclrtKernelArgsAppend(own, &target, 8, &pointer));
    OK(aclrtKernelArgsInit(scale, &again));
    CHECK(again == list);
    EXPECT(aclrtKernelArgsParaUpdate(list, factor, &(uint32_t){4}, 4), ACL_ERROR_RT_PARAM_INVALID);
    for (int i = 0; i < 128; i++) OK(aclrtKernelArgsAppend(list, &i, 1, &pointer));
    EXPECT(aclrtKernelArgsAppend(list, &target, 1, &pointer), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtKernelArgsAppend(own, &(uint32_t){7}, 4, &factor));
    OK(aclrtKernelArgsAppend(own, &(void *){device_bytes(8)}, 8, &pointer));
    OK(aclrtKernelArgsFinalize(own));
    OK(aclrtLaunchKernelWithConfig(scale, 100, NULL, NULL, own, NULL));
    expect_scaled(7, 0);
}

static void other_launch_calls(void) {
    uint64_t block[] = {(uintptr_t)target, 2, 0, 9};
    OK(aclrtLaunchKernelWithHostArgs(scale, 100, NULL, NULL, block, 32, &(aclrtPlaceHolderInfo){16, 24}, 1));
    expect_scaled(2, 9);
    EXPECT(aclrtLaunchKernelWithHostArgs(scale, 1, NULL, NULL, block, 32, &(aclrtPlaceHolderInfo){28, 24}, 1),
           ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtLaunchKernelWithHostArgs(scale, 1, NULL, NULL, block, 16, NULL, 0), ACL_ERROR_RT_PARAM_INVALID);

    uint64_t *resident = (uint64_t *)device_bytes(32), *addend = resident + 3;
    block[2] = (uintptr_t)addend;
    void *gate = close_gate(NULL);
    OK(aclrtLaunchKernel(scale, 100, resident, 24, NULL));
    block[1] = 8;
    OK(aclrtMemcpy(resident, 32, block, 32, ACL_MEMCPY_HOST_TO_DEVICE));
    open_gate(gate);
    expect_scaled(8, 9);
    EXPECT(aclrtLaunchKernelV2(scale, 0, resident, 24, NULL, NULL), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtLaunchKernel(scale, 1, block, 24, NULL));
    EXPECT(aclrtSynchronizeStream(NULL), ACL_ERROR_RT_VECTOR_CORE_EXCEPTION);

    void *values[] = {&target, &(uint32_t){11}, &addend};
    OK(aclrtLaunchKernelWithArgsArray(scale, 100, NULL, NULL, values));
    expect_scaled(11, 9);
    EXPECT(aclrtLaunchKernelWithArgsArray(echo, 1, NULL, NULL, values), ACL_ERROR_RT_PARAM_INVALID);
}

static void binaries(void) {
    aclrtBinHandle binary, owner;
    aclrtFuncHandle function;
    aclrtBinaryLoadOption options[] = {{ACL_RT_BINARY_LOAD_OPT_LAZY_LOAD, {1}}, {ACL_RT_BINARY_LOAD_OPT_CPU_KERNEL_MODE, {2}}};
    OK(aclrtBinaryLoadFromFile(KERNELS, &(aclrtBinaryLoadOptions){options, 2}, &binary));
    void *address;
    size_t size, offset, width;
    OK(aclrtBinaryGetDevAddress(binary, &address, &size));
    CHECK(address == NULL);
    OK(aclrtRegisterCpuFunc(binary, "echo", "Echo", &function));
    CHECK(function_of(binary, "Echo") == function);
    char name[5];
    EXPECT(aclrtGetFunctionName(function, 4, name), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtGetFunctionName(function, 5, name));
    OK(strcmp(name, "Echo"));
    EXPECT(aclrtBinaryGetFunction(binary, "ech", &function), ACL_ERROR_RT_PARAM_INVALID);
    CHECK(message_has("\"rotate\""));

    OK(aclrtBinaryGetDevAddress(binary, &address, &size));
    char *image = malloc(size);
    OK(aclrtMemcpy(image, size, address, size, ACL_MEMCPY_DEVICE_TO_HOST));

    /* An AI CPU kernel's arguments are packed, and a queued launch outlives its binary. */
    aclrtArgsHandle list;
    aclrtParamHandle parameter;
    OK(aclrtKernelArgsInit(function, &list));
    OK(aclrtKernelArgsAppend(list, &target, 8, &parameter));
    for (uint32_t half = 1; half <= 2; half++) OK(aclrtKernelArgsAppend(list, &half, 4, &parameter));
    OK(aclrtKernelArgsFinalize(list));
    void *gate = close_gate(NULL);
    OK(aclrtLaunchKernelWithConfig(function, 1, NULL, NULL, list, NULL));
    OK(aclrtBinaryUnLoad(binary));
    open_gate(gate);
    OK(aclrtSynchronizeStream(NULL));
    EXPECT(read_word(target + 1), 0x200000001);
    EXPECT(aclrtKernelArgsInit(function, &list), ACL_ERROR_RT_INVALID_HANDLE);

    CHECK(aclrtCreateBinary(NULL, 1) == NULL);
    aclrtBinary created = aclrtCreateBinary(image, size);
    OK(aclrtBinaryLoad(created, &binary));
    OK(aclrtDestroyBinary(created));
    EXPECT(aclrtRegisterCpuFunc(binary, "echo", "Echo", &function), ACL_ERROR_RT_PARAM_INVALID);
    function = function_of(binary, "scale");
    OK(aclrtFunctionGetBinary(function, &owner));
    OK(aclrtFunctionGetParamInfo(function, 2, &offset, &width));
    CHECK(owner == binary && offset == 16 && width == 8);

    EXPECT(aclrtBinaryLoadFromFile("absent.o", NULL, &binary), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtBinaryLoadFromData(image, 0, NULL, &binary), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtBinaryLoadFromData("{}", 2, NULL, &binary), ACL_ERROR_RT_PARAM_INVALID);
    for (size_t cut = 20; cut < size / 2; cut *= 2) {
        EXPECT(aclrtBinaryLoadFromData(image, cut, NULL, &binary), ACL_ERROR_RT_PARAM_INVALID);
    }
    ((Elf64_Ehdr *)image)->e_machine = 0x1029;
    EXPECT(aclrtBinaryLoadFromData(image, size, NULL, &binary), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    CHECK(message_has("Ascend machine code"));
    free(image);
}

int main(void) {
    OK(aclrtSetDevice(0));
    aclrtBinHandle binary = load_kernels();
    scale = function_of(binary, "scale");
    echo = function_of(binary, "echo");
    target = (uint64_t *)device_bytes(800);
    lists();
    other_launch_calls();
    binaries();
    OK(aclrtSetDevice(1));
    EXPECT(launch(echo, 1, NULL, target, 0, NULL, NULL), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtBinaryUnLoad(binary), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtResetDevice(0));
    EXPECT(aclrtBinaryUnLoad(binary), ACL_ERROR_RT_INVALID_HANDLE);
    return 0;
}
