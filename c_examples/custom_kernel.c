// Loads a kernel binary, gives a kernel its arguments and launches it, then shows how a failure comes back.
// Prints: the temperature must be positive
#include <math.h>

#include "common.h"
#include "kernels/attention.h"

enum { ROWS = 37, COLUMNS = 100, BLOCKS = 8 };

static void launch_softmax(aclrtFuncHandle softmax, void *matrix, float temperature, aclrtStream stream) {
  aclrtArgsHandle args;
  aclrtParamHandle parameter, placeholder;
  CHECK(aclrtKernelArgsInit(softmax, &args));
  CHECK(aclrtKernelArgsAppend(args, &matrix, sizeof matrix, &parameter));
  CHECK(aclrtKernelArgsAppend(args, &temperature, sizeof temperature, &parameter));
  // The launch copies a placeholder's buffer to the device, and gives the kernel its address there.
  CHECK(aclrtKernelArgsAppendPlaceHolder(args, &placeholder));
  void *tiling;
  CHECK(aclrtKernelArgsGetPlaceHolderBuffer(args, placeholder, sizeof(SoftmaxTiling), &tiling));
  *(SoftmaxTiling *)tiling = (SoftmaxTiling){ROWS, COLUMNS};
  CHECK(aclrtKernelArgsFinalize(args));
  CHECK(aclrtLaunchKernelWithConfig(softmax, BLOCKS, stream, NULL, args, NULL));
}

int main(void) {
  CHECK(aclInit(NULL));
  CHECK(aclrtSetDevice(0));
  aclrtStream stream;
  aclrtBinHandle binary;
  aclrtFuncHandle softmax;
  CHECK(aclrtCreateStream(&stream));
  CHECK(aclrtBinaryLoadFromFile("attention.so", NULL, &binary));
  CHECK(aclrtBinaryGetFunction(binary, "softmax", &softmax));

  static float input[ROWS][COLUMNS], output[ROWS][COLUMNS];
  for (int i = 0; i < ROWS * COLUMNS; i++) input[i / COLUMNS][i % COLUMNS] = 4 * sinf((float)i);
  void *matrix;
  CHECK(aclrtMalloc(&matrix, sizeof input, ACL_MEM_MALLOC_HUGE_FIRST));
  CHECK(aclrtMemcpy(matrix, sizeof input, input, sizeof input, ACL_MEMCPY_HOST_TO_DEVICE));
  launch_softmax(softmax, matrix, 2, stream);
  CHECK(aclrtSynchronizeStream(stream));
  CHECK(aclrtMemcpy(output, sizeof output, matrix, sizeof output, ACL_MEMCPY_DEVICE_TO_HOST));

  int wrong = 0;
  for (int row = 0; row < ROWS; row++) {
    double sum = 0;
    for (int i = 0; i < COLUMNS; i++) sum += exp(input[row][i] / 2);
    for (int i = 0; i < COLUMNS; i++) wrong += !(fabs(output[row][i] - exp(input[row][i] / 2) / sum) < 1e-6);
  }
  printf("%d of %d values differ from a plain softmax\n", wrong, ROWS * COLUMNS);

  // The launch succeeds, and the next synchronise has the kernel's failure.
  launch_softmax(softmax, matrix, 0, stream);
  aclError failure = aclrtSynchronizeStream(stream);
  printf("with a temperature of 0: %d\n%s\n", failure, aclGetRecentErrMsg());

  CHECK(aclrtFree(matrix));
  CHECK(aclrtBinaryUnLoad(binary));
  CHECK(aclrtDestroyStream(stream));
  CHECK(aclrtResetDevice(0));
  CHECK(aclFinalize());
  return wrong > 0 || failure != ACL_ERROR_RT_AICORE_EXCEPTION;
}
