/* Bufs and chains, in the device run mode. */
#include "queues.h"

static acltdtBuf new_buf(uint32_t number) {
    acltdtBuf buf = NULL;
    void *data = NULL;
    size_t size = 1;
    OK(acltdtAllocBuf(16, ACL_TDT_NORMAL_MEM, &buf));
    OK(acltdtGetBufDataLen(buf, &size));
    EXPECT(size, 0);
    OK(acltdtGetBufData(buf, &data, &size));
    EXPECT(size, 16);
    *(uint32_t *)data = number;
    OK(acltdtSetBufDataLen(buf, sizeof number));
    return buf;
}

static uint32_t *data_of(acltdtBuf buf) {
    void *data = NULL;
    size_t size = 0;
    OK(acltdtGetBufData(buf, &data, &size));
    return data;
}

static void references_share_their_data(void) {
    uint32_t queue = new_queue(2);
    acltdtBuf buf = new_buf(1), reference = NULL, third = new_buf(3);
    EXPECT(acltdtSetBufDataLen(buf, 17), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(acltdtDequeue(queue, &reference, 0), ACL_ERROR_FAILURE);
    OK(acltdtCopyBufRef(buf, &reference));
    OK(acltdtEnqueue(queue, buf, 0));
    EXPECT(acltdtFreeBuf(buf), ACL_ERROR_RT_PARAM_INVALID);
    *data_of(reference) = 2;
    OK(acltdtFreeBuf(reference));
    OK(put(queue, 9, 0));
    EXPECT(acltdtEnqueue(queue, third, 0), ACL_ERROR_FAILURE);
    OK(acltdtFreeBuf(third));
    EXPECT(take(queue, 0), 2);
    OK(acltdtDestroyQueue(queue));
}

static void chains_travel_with_their_head(void) {
    uint32_t queue = new_queue(2), count = 0;
    acltdtBuf head = new_buf(0), member = NULL;
    char tag[3] = "";
    for (uint32_t number = 1; number < 128; number++) {
        OK(acltdtAppendBufChain(head, member = new_buf(number)));
    }
    EXPECT(acltdtAppendBufChain(head, member), ACL_ERROR_RT_PARAM_INVALID);
    OK(acltdtSetBufUserData(member, "ab", 3, 93));
    EXPECT(acltdtSetBufUserData(member, "ab", 3, 94), ACL_ERROR_INVALID_PARAM);
    member = new_buf(128);
    EXPECT(acltdtAppendBufChain(head, member), ACL_ERROR_RT_PARAM_INVALID);
    OK(acltdtFreeBuf(member));
    OK(acltdtEnqueue(queue, head, -1));
    OK(acltdtDequeue(queue, &head, -1));
    OK(acltdtGetBufChainNum(head, &count));
    OK(acltdtGetBufFromChain(head, 127, &member));
    OK(acltdtGetBufUserData(member, tag, 3, 93));
    CHECK(count == 128 && *data_of(member) == 127 && strcmp(tag, "ab") == 0);
    EXPECT(acltdtGetBufFromChain(head, 128, &member), ACL_ERROR_RT_PARAM_INVALID);
    OK(acltdtFreeBuf(head));
}

int main(void) {
    size_t free_bytes = 0, total = 0;
    setenv("SOFTACL_RUN_MODE", "device", 1);
    references_share_their_data();
    chains_travel_with_their_head();
    OK(aclrtSetDevice(0));
    OK(aclrtGetMemInfo(ACL_HBM_MEM, &free_bytes, &total));
    EXPECT(free_bytes, total);
}
