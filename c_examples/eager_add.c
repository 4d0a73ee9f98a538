// Lesson 6: run one operator without a model. It adds twice the second column of a matrix to the first, in place.
//
// Prints: 5 2 11 4 17 6
#include "aclnnop/aclnn_add.h"
#include "common.h"

enum { ROWS = 3, COLUMNS = 2 };

// A descriptor is a view of device memory. Its strides and its offset count elements.
static aclTensor *column_of(void *matrix, int64_t column) {
  const int64_t length = ROWS, stride = COLUMNS, storage = ROWS * COLUMNS;
  return aclCreateTensor(&length, 1, ACL_FLOAT, &stride, column, ACL_FORMAT_ND, &storage, 1, matrix);
}

int main(void) {
  float host[ROWS * COLUMNS] = {1, 2, 3, 4, 5, 6}, two = 2;
  void *matrix, *workspace = NULL;
  aclrtStream stream;
  CHECK(aclInit(NULL));
  CHECK(aclrtSetDevice(0));
  CHECK(aclrtCreateStream(&stream));
  CHECK(aclrtMalloc(&matrix, sizeof host, ACL_MEM_MALLOC_HUGE_FIRST));
  CHECK(aclrtMemcpy(matrix, sizeof host, host, sizeof host, ACL_MEMCPY_HOST_TO_DEVICE));
  aclTensor *first = column_of(matrix, 0), *second = column_of(matrix, 1);
  aclScalar *alpha = aclCreateScalar(&two, ACL_FLOAT);

  // Phase one checks the arguments and plans the work. It says how much workspace the operator needs.
  uint64_t size;
  aclOpExecutor *executor;
  CHECK(aclnnInplaceAddGetWorkspaceSize(first, second, alpha, &size, &executor));
  if (size > 0) CHECK(aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST));

  // Phase two queues the work and consumes the executor. The descriptors can go now, but the memory must stay.
  CHECK(aclnnInplaceAdd(workspace, size, executor, stream));
  CHECK(aclDestroyTensor(first));
  CHECK(aclDestroyTensor(second));
  CHECK(aclDestroyScalar(alpha));
  CHECK(aclrtSynchronizeStream(stream));

  CHECK(aclrtMemcpy(host, sizeof host, matrix, sizeof host, ACL_MEMCPY_DEVICE_TO_HOST));
  for (int i = 0; i < ROWS * COLUMNS; i++) printf("%g ", host[i]);
  printf("\n");
  if (workspace) CHECK(aclrtFree(workspace));
  CHECK(aclrtFree(matrix));
  CHECK(aclrtDestroyStream(stream));
  CHECK(aclrtResetDevice(0));
  CHECK(aclFinalize());
  return 0;
}
