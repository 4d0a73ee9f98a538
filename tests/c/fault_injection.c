/* SOFTACL_FAULT makes the nth call or task fail, and nothing else. */
#include "models.h"

#include "eager.h"

static void start_with(const char *faults) {
    OK(setenv("SOFTACL_FAULT", faults, 1));
    start_in(MODELS_DIR);
}

static aclError allocate(void) {
    void *block = NULL;
    return aclrtMalloc(&block, 64, ACL_MEM_MALLOC_HUGE_FIRST);
}

static void nth_call_fails(void) {
    start_with(" aclrtMalloc:2 = out-of-memory, aclrtMalloc:4+=500000, aclrtSynchronizeStream=timeout,");
    OK(allocate());
    EXPECT(allocate(), ACL_ERROR_RT_MEMORY_ALLOCATION);
    CHECK(message_has("SOFTACL_FAULT"));
    OK(allocate());
    EXPECT(allocate(), 500000);
    EXPECT(allocate(), 500000);
    EXPECT(aclrtSynchronizeStream(NULL), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
    OK(aclrtSynchronizeStream(NULL));
}

static uint32_t reported_code;

static void on_exception(aclrtExceptionInfo *info) { reported_code = aclrtGetErrorCodeFromExceptionInfo(info); }

static void nth_run_fails_at_the_synchronise(void) {
    start_with("compute:2=core-exception,compute:3=timeout");
    OK(aclrtSetExceptionInfoCallback(on_exception));
    uint32_t model = load("affine.om");
    aclError expected[] = {ACL_SUCCESS, ACL_ERROR_RT_AICORE_EXCEPTION, ACL_ERROR_RT_AICORE_TIMEOUT, ACL_SUCCESS};
    for (size_t run = 0; run < COUNT(expected); run++) {
        aclmdlDataset *input = floats(8, 1), *output = floats(8, 0);
        reported_code = 0;
        OK(aclrtMemsetAsync(device_bytes(8), 8, 0, 8, NULL));
        OK(aclmdlExecuteAsync(model, input, output, NULL));
        EXPECT(aclrtSynchronizeStream(NULL), expected[run]);
        EXPECT(reported_code, expected[run]);
        EXPECT(holds(output, 0, 8, 5, 4), expected[run] == ACL_SUCCESS);
    }
}

static void eager_operators_fail_as_calls_and_as_tasks(void) {
    start_with("aclnnAdd:2=361001,compute:2=507035");
    OK(aclrtSetExceptionInfoCallback(on_exception));
    void *block = device_bytes(8);
    write_word(block, 0x3f800000);
    aclError launches[] = {ACL_SUCCESS, 361001, ACL_SUCCESS, ACL_SUCCESS}, waits[] = {0, 0, 507035, 0};
    for (size_t run = 0; run < COUNT(waits); run++) {
        aclTensor *tensors[3];
        for (int i = 0; i < 3; i++) tensors[i] = vector_at(block, ACL_FLOAT, 1);
        reported_code = 0;
        EXPECT(queue_add(tensors[0], tensors[1], 1, tensors[2], NULL), launches[run]);
        EXPECT(aclrtSynchronizeStream(NULL), waits[run]);
        EXPECT(reported_code, waits[run]);
    }
    /* 1 was doubled twice. */
    EXPECT(read_word(block), 0x40800000);
}

static void replays_count_and_events_do_not(void) {
    start_with("task:2=dma-error");
    aclrtStream stream = new_stream();
    aclrtEvent event;
    aclmdlRI graph;
    void *block = device_bytes(8);
    OK(aclrtCreateEvent(&event));
    OK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    OK(aclrtMemsetAsync(block, 8, 1, 8, stream));
    OK(aclmdlRICaptureEnd(stream, &graph));
    for (int replay = 1; replay <= 3; replay++) {
        OK(aclrtRecordEvent(event, stream));
        OK(aclmdlRIExecuteAsync(graph, stream));
        EXPECT(aclrtSynchronizeStream(stream), replay == 2 ? ACL_ERROR_RT_SYS_DMA : ACL_SUCCESS);
    }
}

static void misspelt_fault_is_refused(void) {
    OK(setenv("SOFTACL_FAULT", "aclrtMaloc:2=timeout", 1));
    EXPECT(aclInit(NULL), ACL_ERROR_RT_PARAM_INVALID);
}

int main(void) {
    in_fresh_process(nth_call_fails);
    in_fresh_process(nth_run_fails_at_the_synchronise);
    in_fresh_process(eager_operators_fail_as_calls_and_as_tasks);
    in_fresh_process(replays_count_and_events_do_not);
    in_fresh_process(misspelt_fault_is_refused);
    return 0;
}
