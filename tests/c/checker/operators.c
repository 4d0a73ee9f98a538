/* Eager operators, whose strided tensors count by the element. */
#include "cases.h"
#include "eager.h"

static aclTensor *columns(void *matrix, int64_t first) { return alternate_columns(matrix, ACL_BF16, first); }

ERROR_PAIR(two_streams_write_the_same_columns, "stream-race") {
    OK(queue_add(columns(other, 0), columns(other, 1), 1, columns(device, 0), first));
    OK(queue_add(columns(other, 0), columns(other, 1), 1, columns(device, bug ? 0 : 1), second));
    OK(aclrtSynchronizeDevice());
}

ERROR_PAIR(replayed_sum_races_with_its_reader, "stream-race") {
    aclmdlRI graph;
    OK(aclmdlRICaptureBegin(first, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    add_column_pairs(other, 2, device, first);
    OK(aclmdlRICaptureEnd(first, &graph));
    OK(aclmdlRIExecuteAsync(graph, first));
    OK(aclmdlRIExecuteAsync(graph, first));
    OK(queue_add(columns(device, 0), columns(device, bug ? 1 : 0), 1, columns(device, 0), second));
    OK(aclrtSynchronizeDevice());
    OK(aclmdlRIDestroy(graph));
}

ERROR_PAIR(two_streams_share_a_workspace, "stream-race") {
    aclrtStream streams[] = {first, second};
    for (int i = 0; i < 2; i++) {
        uint64_t size;
        aclTensor *integers = alternate_columns(other, ACL_INT16, 0);
        aclOpExecutor *executor = prepare_add(columns(other, 0), integers, 1, columns(device, i), &size);
        OK(aclnnAdd((char *)scratch + (bug ? 0 : i * PAGE), size, executor, streams[i]));
    }
    OK(aclrtSynchronizeDevice());
}

ERROR_PAIR(sum_reads_columns_that_nothing_wrote, "uninitialized") {
    void *block = fresh_bytes(PAGE);
    add_column_pairs(other, 1, block, first);
    OK(queue_add(columns(other, 0), columns(block, bug ? 0 : 1), 1, columns(device, 0), first));
    OK(aclrtFreeWithDevSync(block));
}

ERROR_PAIR(block_is_freed_under_a_queued_sum, "free-in-use") {
    void *block = fresh_bytes(PAGE);
    OK(queue_add(columns(other, 0), columns(other, 1), 1, columns(block, 0), first));
    if (!bug) OK(aclrtSynchronizeStream(first));
    OK(aclrtFree(block));
    OK(aclrtSynchronizeStream(first));
}

ERROR_PAIR(tensor_reaches_past_its_block, "overrun") {
    queue_add(columns(other, 0), columns(other, 1), 1, columns(device, bug ? PAGE / 2 - 1 : 0), first);
    OK(aclrtSynchronizeStream(first));
}

/* A caching allocator cuts tensors from one block, and gives a part to another tensor while work is still queued. */
static aclTensor *part(void *block, int index) { return vector_at((char *)block + index * SIZE, ACL_FLOAT, SIZE / 4); }

static void *launch_chain(void *block) {
    OK(aclrtSetDevice(0));
    OK(queue_add(part(other, 0), part(other, 1), 1, part(block, 0), first));
    for (int i = 0; i < 100; i++) OK(queue_add(part(block, i % 2), part(other, 0), 1, part(block, 1 - i % 2), first));
    return NULL;
}

static void launch_from_another_thread(void *block) {
    OK(pthread_join(start_thread(launch_chain, block), NULL));
    OK(aclrtResetDevice(0));
}

ERROR_PAIR(side_stream_reads_a_part_without_a_wait, "stream-race") {
    void *block = fresh_bytes(2 << 20);
    launch_from_another_thread(block);
    OK(queue_add(part(other, 0), part(other, 1), 1, part(block, 2), second));
    if (!bug) order(first, second);
    OK(queue_add(part(block, 0), part(block, 2), 1, part(block, 3), second));
    OK(aclrtFreeWithDevSync(block));
}

ERROR_PAIR(download_of_a_part_is_read_early, "read-before-sync") {
    void *block = fresh_bytes(2 << 20);
    unsigned char *host = pinned_bytes(SIZE);
    launch_from_another_thread(block);
    OK(aclrtMemcpyAsync(host, SIZE, block, SIZE, TO_HOST, first));
    if (!bug) OK(aclrtSynchronizeStream(first));
    (void)*(volatile unsigned char *)host;
    OK(aclrtFreeWithDevSync(block));
    OK(aclrtFreeHost(host));
}
