/* Channels, datasets and items. */
#include "check.h"

#include <acl/acl_tdt.h>

static void datasets_arrive_as_copies(void) {
    CHECK(acltdtCreateChannelWithCapacity(0, "small", 1) == NULL && acltdtCreateChannel(0, "legacy") == NULL);
    acltdtChannelHandle *channel = acltdtCreateChannelWithCapacity(0, "loop", 2);
    int64_t dims[] = {1, 2}, read_dims[3] = {0};
    float values[] = {1, 2};
    CHECK(acltdtCreateDataItem(ACL_TENSOR_DATA_TENSOR, dims, 0, ACL_FLOAT, values, 8) == NULL);
    acltdtDataItem *tensor = acltdtCreateDataItem(ACL_TENSOR_DATA_TENSOR, dims, 2, ACL_FLOAT, values, 8);
    acltdtDataItem *end = acltdtCreateDataItem(ACL_TENSOR_DATA_END_OF_SEQUENCE, NULL, 0, ACL_FLOAT, values, 8);
    CHECK(acltdtGetDataTypeFromItem(end) == ACL_DT_UNDEFINED && acltdtGetDataAddrFromItem(end) == NULL);
    acltdtDataset *sent = acltdtCreateDataset(), *received = acltdtCreateDataset();
    OK(acltdtAddDataItem(sent, tensor));
    OK(acltdtAddDataItem(sent, end));
    OK(acltdtSendTensor(channel, sent, 0));
    values[1] = 3;
    OK(acltdtSendTensor(channel, sent, 0));
    EXPECT(acltdtSendTensor(channel, sent, 5), ACL_ERROR_RT_QUEUE_FULL);

    for (int second = 2; second <= 3; second++) {
        OK(acltdtReceiveTensor(channel, received, 0));
        acltdtDataItem *item = acltdtGetDataItem(received, 0);
        OK(acltdtGetDimsFromItem(item, read_dims, 3));
        CHECK(read_dims[1] == 2 && ((float *)acltdtGetDataAddrFromItem(item))[1] == second);
        EXPECT(acltdtGetTensorTypeFromItem(acltdtGetDataItem(received, 1)), ACL_TENSOR_DATA_END_OF_SEQUENCE);
        CHECK(acltdtGetDatasetSize(received) == 2 && acltdtGetDataItem(received, 2) == NULL);
    }
    EXPECT(acltdtAddDataItem(received, tensor), ACL_ERROR_FEATURE_UNSUPPORTED);
    acltdtDataItem *on_device = acltdtCreateDataItem(ACL_TENSOR_DATA_TENSOR, NULL, 0, ACL_INT8, device_bytes(1), 1);
    EXPECT(acltdtAddDataItem(sent, on_device), ACL_ERROR_INVALID_PARAM);

    size_t size = 0;
    OK(acltdtSendTensor(channel, sent, -1));
    OK(acltdtQueryChannelSize(channel, &size));
    EXPECT(size, 1);
    OK(acltdtCleanChannel(channel));
    OK(acltdtStopChannel(channel));
    EXPECT(acltdtReceiveTensor(channel, received, 5), ACL_ERROR_RT_QUEUE_EMPTY);
    OK(acltdtDestroyDataset(sent));
    OK(acltdtDestroyDataset(received));
    OK(acltdtDestroyDataItem(tensor));
    OK(acltdtDestroyChannel(channel));
}

static void *receive_in_vain(void *channel) {
    EXPECT(acltdtReceiveTensor(channel, acltdtCreateDataset(), -1), ACL_ERROR_FAILURE);
    return NULL;
}

static void legacy_channels_are_stopped(void) {
    setenv("SOFTACL_SOC", "Ascend910A", 1);
    acltdtChannelHandle *channel = acltdtCreateChannel(0, "TF_RECEIVE_a");
    acltdtDataset *dataset = acltdtCreateDataset();
    EXPECT(acltdtReceiveTensor(acltdtCreateChannel(0, "other"), dataset, -1), ACL_ERROR_INVALID_PARAM);
    EXPECT(acltdtReceiveTensor(channel, dataset, 5), ACL_ERROR_INVALID_PARAM);
    EXPECT(acltdtCleanChannel(channel), ACL_ERROR_FEATURE_UNSUPPORTED);
    pthread_t receiver = start_thread(receive_in_vain, channel);
    OK(acltdtStopChannel(channel));
    pthread_join(receiver, NULL);
}

int main(void) {
    in_fresh_process(datasets_arrive_as_copies);
    in_fresh_process(legacy_channels_are_stopped);
}
