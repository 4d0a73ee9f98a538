/* What the tests of kernels share. */
#ifndef SOFTACL_TESTS_KERNELS_H
#define SOFTACL_TESTS_KERNELS_H

#include "capture.h"

#define KERNELS PLUGINS_DIR "/libkernels.so"

static inline aclrtBinHandle load_kernels(void) {
    aclrtBinHandle binary = NULL;
    OK(aclrtBinaryLoadFromFile(KERNELS, NULL, &binary));
    return binary;
}

static inline aclrtFuncHandle function_of(aclrtBinHandle binary, const char *name) {
    aclrtFuncHandle function = NULL;
    OK(aclrtBinaryGetFunction(binary, name, &function));
    return function;
}

/* With three words of arguments, and at most one attribute. */
static inline aclError launch(aclrtFuncHandle function, uint32_t blocks, aclrtStream stream, const void *first,
                              uint64_t second, const void *third, aclrtLaunchKernelAttr *attribute) {
    uint64_t words[] = {(uintptr_t)first, second, (uintptr_t)third};
    aclrtLaunchKernelCfg config = {attribute, 1};
    return aclrtLaunchKernelWithHostArgs(function, blocks, stream, attribute ? &config : NULL, words, 24, NULL, 0);
}

#endif
