/* Queues in the host run mode. */
#include "queues.h"

static void attributes_are_checked(void) {
    acltdtQueueAttr *attributes = acltdtCreateQueueAttr();
    const char *name = "frames", *stored = NULL;
    uint32_t depth = 0, queue = 0;
    size_t size = 0;
    OK(acltdtGetQueueAttr(attributes, ACL_TDT_QUEUE_DEPTH_UINT32, 4, &size, &depth));
    CHECK(depth == 8 && size == 4);
    EXPECT(acltdtGetQueueAttr(attributes, ACL_TDT_QUEUE_DEPTH_UINT32, 3, &size, &depth), ACL_ERROR_INVALID_PARAM);
    EXPECT(acltdtSetQueueAttr(attributes, ACL_TDT_QUEUE_DEPTH_UINT32, 8, &size), ACL_ERROR_INVALID_PARAM);
    OK(acltdtSetQueueAttr(attributes, ACL_TDT_QUEUE_NAME_PTR, sizeof name, &name));
    OK(acltdtGetQueueAttr(attributes, ACL_TDT_QUEUE_NAME_PTR, sizeof stored, &size, &stored));
    CHECK(stored != name && strcmp(stored, name) == 0);
    EXPECT(acltdtCreateQueue(attributes, &queue), ACL_ERROR_RT_CONTEXT_NULL);
    OK(aclrtSetDevice(0));
    OK(acltdtCreateQueue(attributes, &queue));
    EXPECT(acltdtCreateQueue(attributes, &queue), ACL_ERROR_RT_PARAM_INVALID);
    OK(acltdtDestroyQueue(queue));
    depth = 1;
    OK(acltdtSetQueueAttr(attributes, ACL_TDT_QUEUE_DEPTH_UINT32, 4, &depth));
    EXPECT(acltdtCreateQueue(attributes, &queue), ACL_ERROR_RT_PARAM_INVALID);
}

static void items_arrive_whole(void) {
    uint32_t queue = new_queue(2);
    char user[97] = "";
    void *device = device_bytes(8);
    size_t size = 0;
    EXPECT(take(queue, 5), ACL_ERROR_RT_QUEUE_EMPTY);
    EXPECT(acltdtEnqueueData(queue, "a", 1, user, 97, 0, 0), ACL_ERROR_RT_PARAM_INVALID);
    OK(acltdtEnqueueData(queue, "\7\0\0\0\0\0\0", 8, "tag", 4, 0, 0));
    OK(put(queue, 2, 0));
    EXPECT(put(queue, 3, 5), ACL_ERROR_RT_QUEUE_FULL);
    EXPECT(acltdtDequeueData(queue, device, 7, &size, NULL, 0, 0), ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(size, 8);
    OK(acltdtDequeueData(queue, device, 8, &size, user, 96, 0));
    CHECK(read_word(device) == 7 && strcmp(user, "tag") == 0);
    EXPECT(take(queue, 0), 2);
    acltdtBuf buf = NULL;
    EXPECT(acltdtAllocBuf(8, ACL_TDT_NORMAL_MEM, &buf), ACL_ERROR_FEATURE_UNSUPPORTED);
    EXPECT(acltdtDequeue(queue, &buf, 0), ACL_ERROR_FEATURE_UNSUPPORTED);
    EXPECT(acltdtGrantQueue(queue, 1, ACL_TDT_QUEUE_PERMISSION_DEQUEUE, 0), ACL_ERROR_FEATURE_UNSUPPORTED);
}

static void *wait_in_vain(void *queue) {
    OK(aclrtSetDevice(0));
    EXPECT(take(*(uint32_t *)queue, -1), ACL_ERROR_RT_PARAM_INVALID);
    return NULL;
}

static void destroying_wakes_a_waiter(void) {
    uint32_t queue = new_queue(2);
    pthread_t waiter = start_thread(wait_in_vain, &queue);
    usleep(20000);
    OK(acltdtDestroyQueue(queue));
    pthread_join(waiter, NULL);
}

int main(void) {
    attributes_are_checked();
    items_arrive_whole();
    destroying_wakes_a_waiter();
}
