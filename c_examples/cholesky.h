// The Cholesky factorisation as a tile program. It replaces the lower triangle of a float64 matrix [n, n], in place.
#ifndef EXAMPLES_CHOLESKY_H
#define EXAMPLES_CHOLESKY_H

#include <math.h>
#include <stdlib.h>

#include "softacl/launch.h"

enum { TILE = 64 };
enum { FACTOR, SOLVE, UPDATE };

// A task changes the tile at (row, column) with what tile column `step` holds. It carries no addresses, so the same
// tasks serve any matrix of that shape.
typedef struct {
  int64_t row, column, step;
} TileTask;

typedef struct {
  double *rows[TILE];
  int height, width;
} Tile;

static inline int extent(int64_t n, int64_t index) { return n - index * TILE < TILE ? (int)(n - index * TILE) : TILE; }

// Asks for exactly the tile's bytes, row by row.
static inline bool open_tile(const softaclKernelCall *call, int64_t row, int64_t column, uint32_t how, Tile *tile) {
  int64_t n = call->tensors[0].dims[0];
  double *corner = (double *)call->tensors[0].data + (row * n + column) * TILE;
  tile->height = extent(n, row);
  tile->width = extent(n, column);
  for (int i = 0; i < tile->height; i++) {
    tile->rows[i] = call->access(call, corner + i * n, tile->width * sizeof(double), how);
    if (!tile->rows[i]) return false;
  }
  return true;
}

static inline bool open_target(const softaclKernelCall *call, Tile *tile) {
  const TileTask *task = call->args;
  return open_tile(call, task->row, task->column, SOFTACL_ACCESS_READ | SOFTACL_ACCESS_WRITE, tile);
}

static inline double dot(const double *left, const double *right, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += left[i] * right[i];
  return sum;
}

// Divides a row by the first `count` rows of a factored tile.
static inline void substitute(double *row, const Tile *diagonal, int count) {
  for (int j = 0; j < count; j++) row[j] = (row[j] - dot(row, diagonal->rows[j], j)) / diagonal->rows[j][j];
}

static inline int factor(const softaclKernelCall *call) {
  Tile tile;
  if (!open_target(call, &tile)) return 1;
  for (int i = 0; i < tile.height; i++) {
    double *row = tile.rows[i];
    substitute(row, &tile, i);
    double square = row[i] - dot(row, row, i);
    if (!(square > 0)) return softaclFail(call, 1, "the matrix is not positive definite");
    row[i] = sqrt(square);
  }
  return 0;
}

static inline int solve(const softaclKernelCall *call) {
  const TileTask *task = call->args;
  Tile tile, diagonal;
  if (!open_target(call, &tile) || !open_tile(call, task->step, task->step, SOFTACL_ACCESS_READ, &diagonal)) return 1;
  for (int i = 0; i < tile.height; i++) substitute(tile.rows[i], &diagonal, tile.width);
  return 0;
}

static inline int update(const softaclKernelCall *call) {
  const TileTask *task = call->args;
  Tile tile, left, right;
  if (!open_target(call, &tile) || !open_tile(call, task->row, task->step, SOFTACL_ACCESS_READ, &left) ||
      !open_tile(call, task->column, task->step, SOFTACL_ACCESS_READ, &right)) {
    return 1;
  }
  for (int i = 0; i < tile.height; i++) {
    int width = task->row == task->column ? i + 1 : tile.width;
    for (int j = 0; j < width; j++) tile.rows[i][j] -= dot(left.rows[i], right.rows[j], left.width);
  }
  return 0;
}

// Turns the shape into tasks. Each waits for the last writers of the tiles that it uses.
static inline int plan(softaclTileControl *control, const softaclTensor *tensors, size_t count, const void *attributes) {
  (void)attributes;
  if (count != 1 || tensors[0].rank != 2 || tensors[0].dims[0] != tensors[0].dims[1]) return 1;
  int64_t tiles = (tensors[0].dims[0] + TILE - 1) / TILE;
  softaclTaskId *writer = malloc((tiles * tiles + 1) * sizeof *writer);
  if (!writer) return 1;
  for (int64_t i = 0; i < tiles * tiles; i++) writer[i] = SOFTACL_NO_TASK;
  for (int64_t step = 0; step < tiles; step++) {
    for (int64_t column = step; column < tiles; column++) {
      for (int64_t row = column; row < tiles; row++) {
        TileTask task = {row, column, step};
        softaclTaskId *own = &writer[row * tiles + column];
        softaclTaskId after[] = {*own, writer[row * tiles + step], writer[column * tiles + step]};
        uint32_t kernel = column > step ? UPDATE : row > step ? SOLVE : FACTOR;
        *own = softaclTileAddTask(control, kernel, &task, sizeof task, after, 3);
      }
    }
  }
  free(writer);
  return 0;
}

static inline softaclTileProgram cholesky_program(void) {
  static const softaclKernel kernels[] = {SOFTACL_KERNEL(factor), SOFTACL_KERNEL(solve), SOFTACL_KERNEL(update)};
  return (softaclTileProgram){.version = SOFTACL_TILE_VERSION,
                              .flags = SOFTACL_TILE_IN_PLACE,
                              .name = "cholesky",
                              .control = plan,
                              .kernels = kernels,
                              .kernelCount = sizeof kernels / sizeof *kernels};
}

static inline softaclTensor square_matrix(void *data, int64_t n) {
  return (softaclTensor){data, SOFTACL_TENSOR_INPUT, ACL_DOUBLE, ACL_FORMAT_ND, 2, {n, n}};
}

// Symmetric, and positive definite because its diagonal dominates.
static inline void fill_matrix(double *matrix, int64_t n, int variant) {
  for (int64_t i = 0; i < n; i++) {
    for (int64_t j = 0; j < n; j++) matrix[i * n + j] = sin((double)(i * j + i + j + variant)) + (i == j ? n + 1 : 0);
  }
}

#endif
