// A decode loop whose step is captured once. Each replay reads the new token from pinned memory. The attention
// kernel's position is an argument, which a capture freezes, so its task is updated between replays.
#include <math.h>
#include <string.h>

#include "common.h"
#include "kernels/attention.h"

enum { STEPS = 24, BYTES = WIDTH * sizeof(float) };

static void *device_memory(size_t size) {
  void *block;
  CHECK(aclrtMalloc(&block, size, ACL_MEM_MALLOC_HUGE_FIRST));
  return block;
}

// The largest difference from attention over the first `count` tokens, computed plainly.
static double error_of(const float *result, float tokens[][WIDTH], int count) {
  double largest = 0;
  for (int i = 0; i < WIDTH; i++) {
    int head = i - i % HEAD_SIZE;
    double sum = 0, total = 0;
    for (int step = 0; step < count; step++) {
      double score = 0;
      for (int j = head; j < head + HEAD_SIZE; j++) score += tokens[count - 1][j] * tokens[step][j];
      sum += exp(score / sqrt(HEAD_SIZE)) * tokens[step][i];
      total += exp(score / sqrt(HEAD_SIZE));
    }
    double error = fabs(result[i] - sum / total);
    largest = error <= largest ? largest : error;
  }
  return largest;
}

int main(void) {
  CHECK(aclInit(NULL));
  CHECK(aclrtSetDevice(0));
  aclrtStream stream, updater;
  aclrtEvent updated;
  aclrtBinHandle binary;
  aclrtFuncHandle attend;
  CHECK(aclrtCreateStream(&stream));
  CHECK(aclrtCreateStream(&updater));
  CHECK(aclrtCreateEventWithFlag(&updated, ACL_EVENT_EXTERNAL));
  CHECK(aclrtBinaryLoadFromFile("attention.so", NULL, &binary));
  CHECK(aclrtBinaryGetFunction(binary, "attend", &attend));
  float *token, *result, *device_token = device_memory(BYTES);
  CHECK(aclrtMallocHost((void **)&token, BYTES));
  CHECK(aclrtMallocHost((void **)&result, BYTES));
  AttendArguments args = {device_token, device_memory(STEPS * BYTES), device_memory(BYTES), 0};

  // Nothing between these two calls runs.
  aclmdlRI step;
  aclrtTaskGrp group;
  CHECK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
  CHECK(aclrtMemcpyAsync(device_token, BYTES, token, BYTES, ACL_MEMCPY_HOST_TO_DEVICE, stream));
  // A replay pauses here until its update has been made.
  CHECK(aclrtStreamWaitEvent(stream, updated));
  CHECK(aclrtResetEvent(updated, stream));
  CHECK(aclmdlRICaptureTaskGrpBegin(stream));
  CHECK(aclrtLaunchKernelWithHostArgs(attend, HEADS, stream, NULL, &args, sizeof args, NULL, 0));
  CHECK(aclmdlRICaptureTaskGrpEnd(stream, &group));
  CHECK(aclrtMemcpyAsync(result, BYTES, args.result, BYTES, ACL_MEMCPY_DEVICE_TO_HOST, stream));
  CHECK(aclmdlRICaptureEnd(stream, &step));

  static float tokens[STEPS][WIDTH];
  int wrong = 0;
  memset(result, 0, BYTES);
  for (args.position = 0; args.position < STEPS; args.position++) {
    // Each token comes from the result before it.
    for (int i = 0; i < WIDTH; i++) token[i] = sinf(3 * result[i] + (float)(i + args.position));
    memcpy(tokens[args.position], token, BYTES);
    CHECK(aclmdlRIExecuteAsync(step, stream));

    // This launch replaces the group's, in the replay that has already begun.
    CHECK(aclmdlRICaptureTaskUpdateBegin(updater, group));
    CHECK(aclrtLaunchKernelWithHostArgs(attend, HEADS, updater, NULL, &args, sizeof args, NULL, 0));
    CHECK(aclmdlRICaptureTaskUpdateEnd(updater));
    CHECK(aclrtRecordEvent(updated, updater));

    CHECK(aclrtSynchronizeStream(stream));
    wrong += !(error_of(result, tokens, (int)args.position + 1) < 1e-5);
  }
  printf("%d of %d steps differ from plain attention\n", wrong, STEPS);

  CHECK(aclmdlRIDestroy(step));
  CHECK(aclrtFree(device_token));
  CHECK(aclrtFree(args.history));
  CHECK(aclrtFree(args.result));
  CHECK(aclrtFreeHost(token));
  CHECK(aclrtFreeHost(result));
  CHECK(aclrtBinaryUnLoad(binary));
  CHECK(aclrtDestroyEvent(updated));
  CHECK(aclrtDestroyStream(updater));
  CHECK(aclrtDestroyStream(stream));
  CHECK(aclrtResetDevice(0));
  CHECK(aclFinalize());
  return wrong > 0;
}
