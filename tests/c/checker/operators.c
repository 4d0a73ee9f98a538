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

ERROR_PAIR(tensor_reaches_past_its_block, "overrun") {
    queue_add(columns(other, 0), columns(other, 1), 1, columns(device, bug ? PAGE / 2 - 1 : 0), first);
    OK(aclrtSynchronizeStream(first));
}
