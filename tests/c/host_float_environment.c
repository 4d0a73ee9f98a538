/* The program's rounding mode, traps, flush-to-zero setting and flags neither reach a run nor are changed by it. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "models.h"

#include <fenv.h>

enum { COUNT = 1 << 17, ONE = 0x3f800000, SUBNORMAL = 3 };
#define MINUS_INFINITY 0xff800000u

#if defined(__x86_64__)
static uint64_t controls(void) { return __builtin_ia32_stmxcsr(); }
static void flush_to_zero(void) { __builtin_ia32_ldmxcsr((uint32_t)controls() | 0x8040); }
#elif defined(__aarch64__)
static uint64_t controls(void) {
    uint64_t value;
    __asm__ volatile("mrs %0, fpcr" : "=r"(value));
    return value;
}
static void flush_to_zero(void) { __asm__ volatile("msr fpcr, %0" : : "r"(controls() | 1 << 24)); }
#else
static uint64_t controls(void) { return 0; }
static void flush_to_zero(void) {}
#endif

static uint32_t bits[COUNT];
static int rounding_in_callback;

static void note_rounding(aclrtStream stream, aclrtStreamState state, void *data) {
    (void)stream, (void)state, (void)data;
    rounding_in_callback = fegetround();
}

static void round_upward(void *data) {
    (void)data;
    fesetround(FE_UPWARD);
}

static void expect_all(aclmdlDataset *outputs, size_t index, uint32_t expected) {
    OK(aclrtMemcpy(bits, sizeof bits, address_in(outputs, index), sizeof bits, ACL_MEMCPY_DEVICE_TO_HOST));
    for (size_t i = 0; i < COUNT; i++) EXPECT(bits[i], expected);
    OK(aclrtMemset(address_in(outputs, index), sizeof bits, 0x55, sizeof bits));
}

static void expect_results(aclmdlDataset *outputs) {
    expect_all(outputs, 0, ONE);
    expect_all(outputs, 1, 2 * SUBNORMAL);
    expect_all(outputs, 2, MINUS_INFINITY);
}

int main(void) {
    OK(fesetround(FE_UPWARD));
    flush_to_zero();
    OK(feclearexcept(FE_ALL_EXCEPT));
    OK(feraiseexcept(FE_UNDERFLOW));
    feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW); /* Most Arm processors have no traps. */
    uint64_t before = controls();
    int traps = fegetexcept(), flags = fetestexcept(FE_ALL_EXCEPT);

    start_in(MODELS_DIR);
    uint32_t model = load("float_environment.om");
    aclmdlDataset *inputs = dataset_at(device_bytes(sizeof bits), sizeof bits), *outputs = aclmdlCreateDataset();
    for (int index = 0; index < 3; index++) add_buffer(outputs, device_bytes(sizeof bits), sizeof bits);
    for (size_t i = 0; i < COUNT; i++) bits[i] = SUBNORMAL;
    OK(aclrtMemcpy(address_in(inputs, 0), sizeof bits, bits, sizeof bits, ACL_MEMCPY_HOST_TO_DEVICE));
    OK(aclmdlExecute(model, inputs, outputs));
    expect_results(outputs);

    aclrtStream stream;
    OK(aclrtRegStreamStateCallback("rounding", note_rounding, NULL));
    OK(aclrtCreateStream(&stream));
    EXPECT(rounding_in_callback, FE_UPWARD);
    OK(aclrtLaunchHostFunc(stream, round_upward, NULL));
    OK(aclmdlExecuteAsync(model, inputs, outputs, stream));
    OK(aclrtSynchronizeStream(stream));
    expect_results(outputs);

    EXPECT(aclFloatToFloat16(1.0001f), 0x3c00);
    EXPECT(aclFloatToFloat16(1e9f), 0x7c00);
    EXPECT(controls(), before);
    EXPECT(fegetround(), FE_UPWARD);
    EXPECT(fegetexcept(), traps);
    EXPECT(fetestexcept(FE_ALL_EXCEPT), flags);
}
