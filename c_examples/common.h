// Helpers that the examples share: checking a call, reading a picture, and making a dataset.
#ifndef EXAMPLES_COMMON_H
#define EXAMPLES_COMMON_H

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"

// The digit model takes float32[1, 1, 28, 28] and gives float32[1, 10].
enum { SIDE = 28, PIXELS = SIDE * SIDE, CLASSES = 10 };

// Every AscendCL call returns a code, and aclGetRecentErrMsg says what went wrong.
#define CHECK(call)                                                                \
  do {                                                                             \
    aclError code = (call);                                                        \
    if (code != ACL_SUCCESS) {                                                     \
      fprintf(stderr, "%s returned %d\n%s\n", #call, code, aclGetRecentErrMsg()); \
      exit(1);                                                                     \
    }                                                                              \
  } while (0)

static inline void require_arguments(int argc, char **argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s MODEL.om PICTURE.pgm\n", argv[0]);
    exit(2);
  }
}

// The next number of a PGM header, past white space and comments; -1 if there is none.
static inline int read_number(FILE *file) {
  int number = -1;
  while (fscanf(file, " %5d", &number) == 0 && fgetc(file) == '#') {
    if (fscanf(file, "%*[^\n]") == EOF) break;
  }
  return number;
}

// Reads a binary PGM of 28 x 28 pixels, light on dark, as values from 0 to 1.
static inline void read_picture(const char *path, float *pixels) {
  FILE *file = fopen(path, "rb");
  if (!file) {
    perror(path);
    exit(1);
  }
  unsigned char bytes[PIXELS];
  int has_magic = fgetc(file) == 'P' && fgetc(file) == '5';
  int has_size = has_magic && read_number(file) == SIDE && read_number(file) == SIDE;
  int white = has_size ? read_number(file) : 0;
  if (white < 1 || white > 255 || !isspace(fgetc(file)) || fread(bytes, 1, PIXELS, file) != PIXELS) {
    fprintf(stderr, "%s is not an 8-bit binary PGM of %d x %d pixels\n", path, SIDE, SIDE);
    exit(1);
  }
  fclose(file);
  for (int i = 0; i < PIXELS; i++) pixels[i] = (float)bytes[i] / (float)white;
}

// A model reads and writes device memory, which it is handed as a dataset: a list of (address, size) buffers.
static inline aclmdlDataset *dataset_of(void *memory, size_t size) {
  aclmdlDataset *dataset = aclmdlCreateDataset();
  CHECK(aclmdlAddDatasetBuffer(dataset, aclCreateDataBuffer(memory, size)));
  return dataset;
}

// A dataset only borrows its buffers, and a buffer only borrows its memory.
static inline void destroy_dataset(aclmdlDataset *dataset) {
  CHECK(aclDestroyDataBuffer(aclmdlGetDatasetBuffer(dataset, 0)));
  CHECK(aclmdlDestroyDataset(dataset));
}

static inline int best_class(const float *probabilities) {
  int best = 0;
  for (int i = 1; i < CLASSES; i++) {
    if (probabilities[i] > probabilities[best]) best = i;
  }
  return best;
}

#endif
