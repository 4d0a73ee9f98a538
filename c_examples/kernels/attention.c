// A kernel binary: an ordinary shared library.  cc -shared -fPIC -I$ASCEND_HOME_PATH/include attention.c -lm
#include "attention.h"

#include <math.h>
#include <string.h>

// The blocks share out the rows of a matrix.
static int softmax(const softaclKernelCall *call) {
  const SoftmaxArguments *args = call->args;
  if (!(args->temperature > 0)) return softaclFail(call, 1, "the temperature must be positive");
  // A device address is not a pointer to use: ask for the bytes behind it. NULL means that the task has failed.
  const SoftmaxTiling *tiling = softaclRead(call, args->tiling, sizeof *tiling);
  if (!tiling) return 1;
  size_t columns = tiling->columns;
  for (size_t index = call->blockIndex; index < tiling->rows; index += call->blockCount) {
    float *row = softaclUpdate(call, args->matrix + index * columns, columns * sizeof *row);
    if (!row) return 1;
    float largest = -INFINITY, sum = 0;
    for (size_t i = 0; i < columns; i++) largest = fmaxf(largest, row[i]);
    for (size_t i = 0; i < columns; i++) sum += row[i] = expf((row[i] - largest) / args->temperature);
    for (size_t i = 0; i < columns; i++) row[i] /= sum;
  }
  return 0;
}

// One head for each block: appends the token to the history, and attends over all of that.
static int attend(const softaclKernelCall *call) {
  const AttendArguments *args = call->args;
  size_t head = call->blockIndex * HEAD_SIZE, bytes = HEAD_SIZE * sizeof(float);
  const float *query = softaclRead(call, args->token + head, bytes);
  float *newest = softaclWrite(call, args->history + args->position * WIDTH + head, bytes);
  float *result = softaclWrite(call, args->result + head, bytes);
  if (!query || !newest || !result) return 1;
  memcpy(newest, query, bytes);
  memset(result, 0, bytes);
  float total = 0;
  for (size_t step = 0; step <= args->position; step++) {
    const float *past = softaclRead(call, args->history + step * WIDTH + head, bytes);
    if (!past) return 1;
    float score = 0;
    for (int i = 0; i < HEAD_SIZE; i++) score += query[i] * past[i];
    float weight = expf(score / sqrtf(HEAD_SIZE));
    for (int i = 0; i < HEAD_SIZE; i++) result[i] += weight * past[i];
    total += weight;
  }
  for (int i = 0; i < HEAD_SIZE; i++) result[i] /= total;
  return 0;
}

SOFTACL_KERNEL_LIBRARY(SOFTACL_KERNEL(softmax), SOFTACL_KERNEL(attend))
