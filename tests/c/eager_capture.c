/* A strided bfloat16 sum in a captured graph, and its replacement through a task group. */
#include "capture.h"
#include "eager.h"

enum { ELEMENTS = ROWS * COLUMNS, BYTES = 2 * ELEMENTS, GAP = 0xabab };

/* Exact for whole numbers up to 256. */
static uint16_t bfloat16(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 16;
}

static void expect_replay(aclmdlRI graph, aclrtStream stream, void *source, void *target, int start, int alpha) {
    uint16_t host[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++) host[i] = bfloat16(start + i);
    OK(aclrtMemcpy(source, BYTES, host, BYTES, ACL_MEMCPY_HOST_TO_DEVICE));
    OK(aclrtMemset(target, BYTES, GAP & 0xff, BYTES));
    replay(graph, stream);
    OK(aclrtMemcpy(host, BYTES, target, BYTES, ACL_MEMCPY_DEVICE_TO_HOST));
    for (int i = 0; i < ELEMENTS; i++) EXPECT(host[i], i % 2 ? bfloat16(start + i - 1 + alpha * (start + i)) : GAP);
}

int main(void) {
    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
    void *source = device_bytes(BYTES), *target = device_bytes(BYTES);
    write_word(source, bfloat16(1));
    aclrtTaskGrp group;
    aclrtStream stream = begin_capture(GLOBAL);
    OK(aclmdlRICaptureTaskGrpBegin(stream));
    add_column_pairs(source, 2, target, stream);
    OK(aclmdlRICaptureTaskGrpEnd(stream, &group));
    aclmdlRI graph = end_capture(stream);
    OK(aclrtSynchronizeStream(stream));
    EXPECT(read_word(target), 0);

    expect_replay(graph, stream, source, target, 0, 2);
    expect_replay(graph, stream, source, target, 10, 2);
    OK(aclmdlRICaptureTaskUpdateBegin(stream, group));
    add_column_pairs(source, -3, target, stream);
    OK(aclmdlRICaptureTaskUpdateEnd(stream));
    expect_replay(graph, stream, source, target, 5, -3);

    OK(aclrtFree(target));
    OK(aclmdlRIExecuteAsync(graph, stream));
    CHECK(aclrtSynchronizeStream(stream) != ACL_SUCCESS);
    CHECK(message_has("(aclnnAdd)"));
    return 0;
}
