// The arguments of the kernels in attention.c, for them and for the programs that launch them.
#ifndef EXAMPLES_KERNELS_ATTENTION_H
#define EXAMPLES_KERNELS_ATTENTION_H

#include "softacl/kernel.h"

enum { HEADS = 4, HEAD_SIZE = 8, WIDTH = HEADS * HEAD_SIZE };

typedef struct {
  uint32_t rows, columns;
} SoftmaxTiling;

// SOFTACL_PARAM puts a member where aclrtKernelArgsAppend does.
typedef struct {
  float *matrix;
  float temperature SOFTACL_PARAM;
  const SoftmaxTiling *tiling;
} SoftmaxArguments;

typedef struct {
  const float *token;  // [WIDTH]
  float *history;      // [steps, WIDTH]
  float *result;       // [WIDTH]
  uint32_t position;
} AttendArguments;

#endif
