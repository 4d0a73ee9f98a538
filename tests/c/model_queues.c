/* Models that are loaded with queues. */
#include "models.h"
#include "queues.h"

enum { LONG = 60000, REQUESTS = 200 };

typedef struct {
    softaclQueueHeader header;
    float values[8];
} Item;

static aclError put_floats(uint32_t queue, float value, int tag, int32_t timeout) {
    float values[8] = {value, value, value, value, value, value, value, value};
    return acltdtEnqueueData(queue, values, sizeof values, &tag, sizeof tag, timeout, 0);
}

static void expect_floats(uint32_t queue, float value, int tag) {
    float values[8];
    size_t size;
    int given;
    OK(acltdtDequeueData(queue, values, sizeof values, &size, &given, sizeof given, LONG));
    CHECK(size == sizeof values && values[0] == value && values[7] == value && given == tag);
}

static void bad_wiring_is_refused(void) {
    uint32_t model, queues[] = {new_queue(2), new_queue(2)};
    EXPECT(aclmdlLoadFromFileWithQ("affine.om", &model, NULL, 1, queues, 1), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclmdlLoadFromFileWithQ("affine.om", &model, queues, 1, queues, 0), ACL_ERROR_INVALID_PARAM);
    EXPECT(aclmdlLoadFromFileWithQ("affine.om", &model, queues, 2, queues, 1),
           ACL_ERROR_GE_EXEC_MODEL_QUEUE_ID_INVALID);
    EXPECT(aclmdlLoadFromFileWithQ("affine_range.om", &model, queues, 1, queues + 1, 1), ACL_ERROR_GE_FAILURE);
    EXPECT(aclmdlLoadFromFileWithQ("affine_gears.om", &model, queues, 2, queues + 1, 1), ACL_ERROR_GE_FAILURE);
    EXPECT(aclmdlLoadFromFileWithQ("affine.om", &model, &(uint32_t){999}, 1, queues, 1), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclmdlLoadFromFileWithQ("affine.om", &model, queues, 1, queues + 1, 1));
    EXPECT(aclmdlExecute(model, floats(8, 0), floats(8, 0)), ACL_ERROR_GE_FAILURE);
    EXPECT(softaclModelStop(model), ACL_ERROR_GE_FAILURE);
    OK(aclmdlUnload(model));
}

static void a_pipeline_pushes_back_and_loses_nothing(void) {
    uint32_t first, second, queues[] = {new_queue(2), new_queue(2), new_queue(2)};
    size_t size, before = free_memory();
    char *image = read_file("affine.om", &size);
    OK(aclmdlLoadFromFileWithQ("affine.om", &first, queues, 1, queues + 1, 1));
    OK(aclmdlLoadFromMemWithQ(image, size, &second, queues + 1, 1, queues + 2, 1));
    /* Each queue holds two requests, and each model one. */
    enum { CAPACITY = 8 };
    for (int request = 0; request < REQUESTS; request++) {
        if (request == CAPACITY) EXPECT(put_floats(queues[0], 0, 0, 20), ACL_ERROR_RT_QUEUE_FULL);
        if (request >= CAPACITY) expect_floats(queues[2], 16 * (request - CAPACITY) + 5, request - CAPACITY);
        OK(put_floats(queues[0], request, request, LONG));
    }
    OK(aclmdlUnload(first));
    OK(aclmdlUnload(second));
    expect_floats(queues[2], 16 * (REQUESTS - CAPACITY) + 5, REQUESTS - CAPACITY);
    for (size_t index = 0; index < COUNT(queues); index++) OK(acltdtDestroyQueue(queues[index]));
    EXPECT(free_memory(), before);
}

static _Atomic int exceptions;

static void count_exception(aclrtExceptionInfo *info) { exceptions += info != NULL; }

static void inputs_pair_in_order_and_a_failure_is_skipped(void) {
    uint32_t model, inputs[] = {new_queue(8), new_queue(8)}, outputs[] = {0xFFFFFFFF, new_queue(8)};
    OK(aclrtSetExceptionInfoCallback(count_exception));
    OK(aclmdlLoadFromFileWithQ("pair.om", &model, inputs, 2, outputs, 2));
    OK(put_floats(inputs[1], 1, -1, LONG));
    OK(put(inputs[1], 0, LONG));
    OK(put_floats(inputs[1], 3, -3, LONG));
    for (int request = 1; request <= 3; request++) OK(put_floats(inputs[0], 10 * request, request, LONG));
    expect_floats(outputs[1], 9, 1);
    expect_floats(outputs[1], 27, 3);
    EXPECT(exceptions, 1);
    OK(aclmdlUnload(model));

    aclmdlConfigHandle *config = aclmdlCreateConfigHandle();
    inputs[1] = inputs[0], outputs[0] = outputs[1];
    OK(aclmdlSetConfigOpt(config, ACL_MDL_LOAD_TYPE_SIZET, &(size_t){ACL_MDL_LOAD_FROM_FILE_WITH_Q}, 8));
    OK(aclmdlSetConfigOpt(config, ACL_MDL_PATH_PTR, &(char *){"pair.om"}, 8));
    OK(aclmdlSetConfigOpt(config, ACL_MDL_INPUTQ_ADDR_PTR, &(uint32_t *){inputs}, 8));
    OK(aclmdlSetConfigOpt(config, ACL_MDL_INPUTQ_NUM_SIZET, &(size_t){2}, 8));
    OK(aclmdlSetConfigOpt(config, ACL_MDL_OUTPUTQ_ADDR_PTR, &(uint32_t *){outputs}, 8));
    EXPECT(aclmdlLoadWithConfig(config, &model), ACL_ERROR_INVALID_PARAM);
    OK(aclmdlSetConfigOpt(config, ACL_MDL_OUTPUTQ_NUM_SIZET, &(size_t){2}, 8));
    OK(aclmdlLoadWithConfig(config, &model));
    OK(put_floats(inputs[0], 6, 4, LONG));
    expect_floats(outputs[0], 12, 4);
    expect_floats(outputs[0], 0, 4);
    OK(acltdtDestroyQueue(inputs[0]));
    OK(aclmdlUnload(model));
}

static void put_item(uint32_t queue, uint64_t id, int64_t length, float value) {
    Item item = {{id, ACL_FLOAT, 1, {length}}, {value}};
    OK(acltdtEnqueueData(queue, &item, sizeof item, NULL, 0, LONG, 0));
}

static void expect_status(uint32_t queue, uint32_t model, uint64_t id, aclError result) {
    softaclQueueStatus status;
    OK(acltdtDequeueData(queue, &status, sizeof status, &(size_t){0}, NULL, 0, LONG));
    CHECK(status.requestId == id && status.modelId == model && status.result == result);
}

static void headers_match_requests_by_id(void) {
    uint32_t model, inputs[] = {new_queue(8), new_queue(8)}, outputs[] = {new_queue(8), SOFTACL_NO_QUEUE};
    softaclQueueConfig config = {sizeof config, inputs, 2, outputs, 2, new_queue(8), SOFTACL_QUEUE_MATCH_IDS};
    OK(softaclModelLoadWithQueues("pair.om", &config, &model));
    put_item(inputs[0], 1, 8, 10);
    put_item(inputs[0], 2, 8, 20);
    put_item(inputs[0], 3, 7, 30);
    /* Request 9 never gets its partner, and holds up no other. */
    put_item(inputs[1], 9, 8, 9);
    put_item(inputs[1], 3, 8, 3);
    expect_status(config.statusQ, model, 3, ACL_ERROR_GE_FAILURE);
    for (uint64_t id = 2; id > 0; id--) {
        Item item;
        put_item(inputs[1], id, 8, id);
        expect_status(config.statusQ, model, id, ACL_SUCCESS);
        OK(acltdtDequeueData(outputs[0], &item, sizeof item, &(size_t){0}, NULL, 0, 0));
        CHECK(item.header.requestId == id && item.header.dims[0] == 8 && item.values[0] == 11 * id);
    }
    put_item(inputs[0], 4, 8, 0);
    OK(aclmdlUnload(model));
}

static void headers_alone_pair_in_order(void) {
    uint32_t model, inputs[] = {new_queue(8), new_queue(8)}, outputs[] = {new_queue(8), SOFTACL_NO_QUEUE};
    softaclQueueConfig config = {sizeof config, inputs, 2, outputs, 2, new_queue(8), SOFTACL_QUEUE_HEADERS};
    size_t size;
    char *image = read_file("pair.om", &size);
    EXPECT(softaclModelLoadFromMemWithQueues(image, 0, &config, &model), ACL_ERROR_INVALID_PARAM);
    EXPECT(softaclModelLoadFromMemWithQueues(image, size, NULL, &model), ACL_ERROR_INVALID_PARAM);
    OK(softaclModelLoadFromMemWithQueues(image, size, &config, &model));
    memset(image, 0, size);

    /* Each fails by its first input: another length, another type, too many dims, and no header at all. */
    Item wrong[] = {{{1, ACL_FLOAT, 1, {7}}, {0}}, {{2, ACL_INT32, 1, {8}}, {0}}, {{3, ACL_FLOAT, 99, {8}}, {0}}};
    for (size_t index = 0; index < COUNT(wrong); index++) {
        OK(acltdtEnqueueData(inputs[0], &wrong[index], sizeof(Item), NULL, 0, LONG, 0));
        put_item(inputs[1], 9, 8, 0);
        expect_status(config.statusQ, model, index + 1, ACL_ERROR_GE_FAILURE);
    }
    OK(put_floats(inputs[0], 1, 0, LONG));
    put_item(inputs[1], 9, 8, 0);
    expect_status(config.statusQ, model, 0, ACL_ERROR_GE_FAILURE);

    /* The ids differ, and the first input's names the request. */
    Item item;
    put_item(inputs[1], 6, 8, 2);
    put_item(inputs[0], 5, 8, 40);
    expect_status(config.statusQ, model, 5, ACL_SUCCESS);
    OK(acltdtDequeueData(outputs[0], &item, sizeof item, &size, NULL, 0, 0));
    CHECK(size == sizeof item && item.header.requestId == 5 && item.values[0] == 42);
    CHECK(item.header.dataType == ACL_FLOAT && item.header.rank == 1 && item.header.dims[0] == 8);
    OK(aclmdlUnload(model));
    free(image);
}

int main(void) {
    start_in(MODELS_DIR);
    bad_wiring_is_refused();
    a_pipeline_pushes_back_and_loses_nothing();
    inputs_pair_in_order_and_a_failure_is_skipped();
    headers_match_requests_by_id();
    headers_alone_pair_in_order();
}
