/* Reductions and random numbers. */
#include "check.h"

#include <math.h>

enum { N = 50001 };

static void reductions(void) {
    int32_t *target = (int32_t *)pinned_bytes(4 * N), *source = (int32_t *)pinned_bytes(4 * N);
    for (int kind = ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM; kind <= ACL_RT_MEMCPY_SDMA_AUTOMATIC_EQUAL; kind++) {
        for (int i = 0; i < N; i++) target[i] = i - 9, source[i] = 20000 - 2 * i;
        OK(aclrtReduceAsync(target, source, 4 * N, kind, ACL_INT32, NULL, NULL));
        OK(aclrtSynchronizeStream(NULL));
        for (int i = 0; i < N; i++) {
            int left = i - 9, right = source[i];
            int results[] = {left + right, left > right ? left : right, left < right ? left : right, right};
            EXPECT(target[i], results[kind - ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM]);
        }
    }
    aclFloat16 *halves = (aclFloat16 *)target;
    halves[0] = aclFloatToFloat16(1.5f), halves[1] = aclFloatToFloat16(-4);
    OK(aclrtReduceAsync(halves, halves + 1, 2, ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM, ACL_FLOAT16, NULL, NULL));
    OK(aclrtSynchronizeStream(NULL));
    CHECK(aclFloat16ToFloat(halves[0]) == -2.5f);
    EXPECT(aclrtReduceAsync(target, source, 6, 10, ACL_FLOAT, NULL, NULL), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(aclrtReduceAsync(target, source, 8, 10, ACL_DOUBLE, NULL, NULL), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
}

static aclrtRandomParaInfo value(const void *bytes, uint8_t size) {
    aclrtRandomParaInfo info = {.size = size};
    memcpy(info.valueOrAddr, bytes, size);
    return info;
}

static void *generate(aclrtRandomNumFuncType function, aclDataType type, void *first, void *second, void *counter) {
    aclrtRandomNumTaskInfo task = {.dataType = type, .randomResultAddr = pinned_bytes(4 * N), .randomCounterAddr = counter};
    task.randomNumFuncParaInfo.funcType = function;
    task.randomNumFuncParaInfo.paramInfo.uniformDisInfo = (aclrtUniformDisInfo){value(first, 4), value(second, 4)};
    task.randomSeed = value(&(uint64_t){7}, 8);
    task.randomNum = value(&(void *){device_bytes(8)}, 8);
    task.randomNum.isAddr = 1;
    void *count;
    memcpy(&count, task.randomNum.valueOrAddr, 8);
    write_word(count, N);
    OK(aclrtRandomNumAsync(&task, NULL, NULL));
    OK(aclrtSynchronizeStream(NULL));
    return task.randomResultAddr;
}

static void expect_moments(const float *values, double mean, double deviation, double low, double high) {
    double sum = 0, squares = 0;
    for (int i = 0; i < N; i++) {
        CHECK(values[i] >= low && values[i] < high);
        sum += values[i];
        squares += (values[i] - mean) * (values[i] - mean);
    }
    CHECK(fabs(sum / N - mean) < 0.03 * deviation && fabs(sqrt(squares / N) / deviation - 1) < 0.02);
}

static void random_numbers(void) {
    void *counter = device_bytes(16);
    float one = 1, three = 3, quarter = 0.25f;
    float *uniform = generate(ACL_RT_RANDOM_NUM_FUNC_TYPE_UNIFORM_DIS, ACL_FLOAT, &one, &three, counter);
    expect_moments(uniform, 2, 2 / sqrt(12), 1, 3);
    EXPECT(read_word(counter), N);
    CHECK(memcmp(uniform, generate(1, ACL_FLOAT, &one, &three, counter), 4 * N) != 0);
    OK(memcmp(uniform, generate(1, ACL_FLOAT, &one, &three, device_bytes(16)), 4 * N));
    expect_moments(generate(ACL_RT_RANDOM_NUM_FUNC_TYPE_NORMAL_DIS, ACL_FLOAT, &one, &three, counter), 1, 3, -99, 99);
    expect_moments(generate(ACL_RT_RANDOM_NUM_FUNC_TYPE_TRUNCATED_NORMAL_DIS, ACL_FLOAT, &one, &three, counter), 1, 3 * 0.8796, -5, 7);

    int32_t *integers = generate(1, ACL_INT32, &(int32_t){-2}, &(int32_t){2}, counter);
    unsigned char *mask = generate(ACL_RT_RANDOM_NUM_FUNC_TYPE_DROPOUT_BITMASK, ACL_FLOAT, &quarter, &one, counter);
    int lowest = 0, kept = 0;
    for (int i = 0; i < N; i++) {
        CHECK(integers[i] >= -2 && integers[i] < 2);
        lowest += integers[i] == -2;
        kept += mask[i / 8] >> i % 8 & 1;
    }
    CHECK(abs(lowest - N / 4) < N / 100 && abs(kept - N * 3 / 4) < N / 100);
}

int main(void) {
    OK(aclrtSetDevice(0));
    reductions();
    random_numbers();
    return 0;
}
