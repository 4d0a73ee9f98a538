/* Routes: fan-out, fan-in, back-pressure and queries. */
#include "queues.h"

enum { ITEMS = 2000 };

static acltdtQueueRouteList *list_of(const uint32_t ends[][2], size_t count) {
    acltdtQueueRouteList *list = acltdtCreateQueueRouteList();
    for (size_t index = 0; index < count; index++) {
        acltdtQueueRoute *route = acltdtCreateQueueRoute(ends[index][0], ends[index][1]);
        OK(acltdtAddQueueRoute(list, route));
        OK(acltdtDestroyQueueRoute(route));
    }
    return list;
}

static int32_t status_of(const acltdtQueueRouteList *list, size_t index) {
    acltdtQueueRoute *route = acltdtCreateQueueRoute(0, 0);
    int32_t status = -1;
    size_t size = 0;
    OK(acltdtGetQueueRoute(list, index, route));
    OK(acltdtGetQueueRouteParam(route, ACL_TDT_QUEUE_ROUTE_STATUS_INT32, sizeof status, &size, &status));
    return status;
}

static void *produce(void *queue) {
    OK(aclrtSetDevice(0));
    for (uint32_t number = 1; number < ITEMS; number++) {
        OK(put(*(uint32_t *)queue, number, -1));
    }
    return NULL;
}

static void every_destination_gets_every_item(void) {
    uint32_t source = new_queue(2), middle = new_queue(3), near = new_queue(2), far = new_queue(2);
    const uint32_t ends[][2] = {{source, middle}, {source, near}, {middle, far}, {far, source}, {near, 99999}};
    acltdtQueueRouteList *list = list_of(ends, COUNT(ends));
    OK(put(source, 0, 0));
    EXPECT(acltdtBindQueueRoutes(list), ACL_ERROR_FAILURE);
    CHECK(status_of(list, 2) == ACL_TDT_QUEUE_ROUTE_BIND && status_of(list, 3) == ACL_TDT_QUEUE_ROUTE_UNBIND);
    pthread_t producer = start_thread(produce, &source);
    for (uint32_t number = 0; number < ITEMS; number++) {
        EXPECT(take(far, -1), number);
        EXPECT(take(near, -1), number);
    }
    pthread_join(producer, NULL);

    acltdtQueueRouteQueryInfo *query = acltdtCreateQueueRouteQueryInfo();
    acltdtQueueRouteQueryMode mode = ACL_TDT_QUEUE_ROUTE_QUERY_SRC;
    OK(acltdtSetQueueRouteQueryInfo(query, ACL_TDT_QUEUE_ROUTE_QUERY_MODE_ENUM, sizeof mode, &mode));
    EXPECT(acltdtQueryQueueRoutes(query, list), ACL_ERROR_INVALID_PARAM);
    EXPECT(acltdtGetQueueRouteNum(list), 0);
    OK(acltdtSetQueueRouteQueryInfo(query, ACL_TDT_QUEUE_ROUTE_QUERY_SRC_ID_UINT32, sizeof source, &source));
    OK(acltdtQueryQueueRoutes(query, list));
    EXPECT(acltdtGetQueueRouteNum(list), 2);
    EXPECT(acltdtDestroyQueue(near), ACL_ERROR_FAILURE);
    OK(acltdtUnbindQueueRoutes(list));
    EXPECT(acltdtUnbindQueueRoutes(list), ACL_ERROR_FAILURE);
    OK(acltdtDestroyQueue(near));
}

static void sources_take_turns(void) {
    uint32_t first = new_queue(8), second = new_queue(8), merged = new_queue(2);
    const uint32_t ends[][2] = {{first, merged}, {second, merged}};
    OK(acltdtBindQueueRoutes(list_of(ends, COUNT(ends))));
    for (uint32_t number = 0; number < 8; number++) {
        OK(put(number < 5 ? first : second, number, 0));
    }
    const uint32_t expected[] = {0, 1, 5, 2, 6, 3, 7, 4};
    for (size_t index = 0; index < COUNT(expected); index++) {
        EXPECT(take(merged, 0), expected[index]);
    }
}

int main(void) {
    OK(aclrtSetDevice(0));
    every_destination_gets_every_item();
    sources_take_turns();
}
