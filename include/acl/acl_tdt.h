/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACL_ACL_TDT_H_
#define SOFTACL_ACL_ACL_TDT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "acl_base.h"

typedef enum acltdtTensorType {
  ACL_TENSOR_DATA_UNDEFINED = -1,
  ACL_TENSOR_DATA_TENSOR = 0,
  ACL_TENSOR_DATA_END_OF_SEQUENCE = 1,
  ACL_TENSOR_DATA_ABNORMAL = 2,
  ACL_TENSOR_DATA_SLICE_TENSOR = 3,
  ACL_TENSOR_DATA_END_TENSOR = 4,
} acltdtTensorType;

typedef struct acltdtChannelHandle acltdtChannelHandle;

typedef struct acltdtDataItem acltdtDataItem;

typedef struct acltdtDataset acltdtDataset;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// One FIFO of 2 to 8192 datasets, from which the host receives what it has sent. NULL on failure.
struct acltdtChannelHandle *acltdtCreateChannelWithCapacity(uint32_t deviceId, const char *name, size_t capacity);

// The older kind, which the A2 family lacks. It can receive only if its name starts with `TF_RECEIVE_`.
struct acltdtChannelHandle *acltdtCreateChannel(uint32_t deviceId, const char *name);

// Wakes the threads that wait on the channel.
aclError acltdtDestroyChannel(struct acltdtChannelHandle *handle);

// Wakes the receiver of a channel without a capacity, and does nothing to any other.
aclError acltdtStopChannel(struct acltdtChannelHandle *handle);

// Discards the queued datasets.
aclError acltdtCleanChannel(struct acltdtChannelHandle *handle);

aclError acltdtQueryChannelSize(const struct acltdtChannelHandle *handle, size_t *size);

// Copies the payloads before it returns.
aclError acltdtSendTensor(const struct acltdtChannelHandle *handle,
                          const struct acltdtDataset *dataset,
                          int32_t timeout);

// The items replace those of an earlier receive, and last until the next one or the dataset's end.
aclError acltdtReceiveTensor(const struct acltdtChannelHandle *handle, struct acltdtDataset *dataset, int32_t timeout);

// Copies the dims and borrows the data. An item that is not a tensor has neither.
struct acltdtDataItem *acltdtCreateDataItem(enum acltdtTensorType tdtType,
                                            const int64_t *dims,
                                            size_t dimNum,
                                            aclDataType dataType,
                                            void *data,
                                            size_t size);

// Leaves the data alone. A received item goes with its dataset, and is refused.
aclError acltdtDestroyDataItem(struct acltdtDataItem *dataItem);

enum acltdtTensorType acltdtGetTensorTypeFromItem(const struct acltdtDataItem *dataItem);

aclDataType acltdtGetDataTypeFromItem(const struct acltdtDataItem *dataItem);

void *acltdtGetDataAddrFromItem(const struct acltdtDataItem *dataItem);

size_t acltdtGetDataSizeFromItem(const struct acltdtDataItem *dataItem);

size_t acltdtGetDimNumFromItem(const struct acltdtDataItem *dataItem);

// `dimNum` is the room in `dims`.
aclError acltdtGetDimsFromItem(const struct acltdtDataItem *dataItem, int64_t *dims, size_t dimNum);

// Both results are 0, since no tensor is sent in slices.
aclError acltdtGetSliceInfoFromItem(const struct acltdtDataItem *dataItem, size_t *sliceNum, size_t *sliceId);

struct acltdtDataset *acltdtCreateDataset(void);

// Frees the items that it received, but not those that were added.
aclError acltdtDestroyDataset(struct acltdtDataset *dataset);

// Borrows the item. A dataset's payloads are all in host memory, or all in device memory.
aclError acltdtAddDataItem(struct acltdtDataset *dataset, struct acltdtDataItem *dataItem);

// Borrowed, or NULL past the end.
struct acltdtDataItem *acltdtGetDataItem(const struct acltdtDataset *dataset, size_t index);

size_t acltdtGetDatasetSize(const struct acltdtDataset *dataset);

// Empty, since only a graph on the device names a dataset.
const char *acltdtGetDatasetName(const struct acltdtDataset *dataset);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACL_ACL_TDT_H_ */
