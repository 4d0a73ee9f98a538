/* Queues of 32-bit numbers, for tests. */
#ifndef SOFTACL_TESTS_QUEUES_H
#define SOFTACL_TESTS_QUEUES_H

#include "check.h"

#include <acl/acl_tdt_queue.h>

static inline uint32_t new_queue(uint32_t depth) {
    uint32_t queue = 0;
    acltdtQueueAttr *attributes = acltdtCreateQueueAttr();
    OK(acltdtSetQueueAttr(attributes, ACL_TDT_QUEUE_DEPTH_UINT32, sizeof depth, &depth));
    OK(acltdtCreateQueue(attributes, &queue));
    OK(acltdtDestroyQueueAttr(attributes));
    return queue;
}

static inline aclError put(uint32_t queue, uint32_t number, int32_t timeout) {
    return acltdtEnqueueData(queue, &number, sizeof number, NULL, 0, timeout, 0);
}

/* The next number, or the result code if none comes. */
static inline uint32_t take(uint32_t queue, int32_t timeout) {
    uint32_t number = 0;
    size_t size = 0;
    aclError result = acltdtDequeueData(queue, &number, sizeof number, &size, NULL, 0, timeout);
    return result == ACL_SUCCESS ? number : (uint32_t)result;
}

#endif
