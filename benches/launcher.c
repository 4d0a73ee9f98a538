// What replay saves, and how tile programs scale. After sourcing a toolkit's set_env.sh:
//   cc -O2 benches/launcher.c -I$ASCEND_HOME_PATH/include -L$ASCEND_HOME_PATH/lib64 -lascendcl -lm -o launcher
#include <string.h>
#include <time.h>

#include "../c_examples/cholesky.h"
#include "../c_examples/common.h"

enum { SMALL_TASKS = 1000, MATRIX = 1536, CHAINS = 64, MOST_ROUNDS = 201 };

static aclrtStream stream;
static void *device, *host;
static aclmdlRI model;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static int by_size(const void *left, const void *right) {
  double difference = *(const double *)left - *(const double *)right;
  return (difference > 0) - (difference < 0);
}

// The median seconds of `measure` for each of two settings, taken in turns.
static void compare(double (*measure)(int), const int settings[2], int rounds, double medians[2]) {
  double times[2][MOST_ROUNDS];
  for (int round = 0; round < rounds; round++) {
    for (int side = 0; side < 2; side++) times[side][round] = measure(settings[side]);
  }
  for (int side = 0; side < 2; side++) {
    qsort(times[side], rounds, sizeof(double), by_size);
    medians[side] = times[side][rounds / 2];
  }
}

static void submit_small_tasks(void) {
  for (int i = 0; i < SMALL_TASKS; i++) {
    char *target = (char *)device + 64 * i;
    if (i % 2) CHECK(aclrtMemcpyAsync(target, 64, target - 64, 64, ACL_MEMCPY_DEVICE_TO_DEVICE, stream));
    else CHECK(aclrtMemsetAsync(target, 64, i, 64, stream));
  }
}

static double small_tasks(int replays) {
  double start = now();
  if (replays) CHECK(aclmdlRIExecuteAsync(model, stream));
  else submit_small_tasks();
  CHECK(aclrtSynchronizeStream(stream));
  return now() - start;
}

static double time_program(const softaclTileProgram *program, softaclTensor tensor) {
  softaclLaunchConfig config = {.stream = stream, .flags = SOFTACL_LAUNCH_SYNCHRONIZE};
  double start = now();
  CHECK(softaclTileLaunch(program, &tensor, 1, &config));
  return now() - start;
}

static double cholesky(int cores) {
  size_t bytes = sizeof(double) * MATRIX * MATRIX;
  softaclTileProgram program = cholesky_program();
  program.blockDim = cores;
  CHECK(aclrtMemcpy(device, bytes, host, bytes, ACL_MEMCPY_HOST_TO_DEVICE));
  return time_program(&program, square_matrix(device, MATRIX));
}

static int nothing(const softaclKernelCall *call) { return call == NULL; }

// A stencil: each task waits for two of the row before.
static int stencil(softaclTileControl *control, const softaclTensor *tensors, size_t count, const void *attributes) {
  (void)count, (void)attributes;
  for (softaclTaskId id = 0; id < tensors[0].dims[0]; id++) {
    softaclTaskId after[] = {id - CHAINS, id - CHAINS + 1};
    softaclTileAddTask(control, 0, &id, sizeof id, after, id < CHAINS ? 0 : 2);
  }
  return 0;
}

static double per_empty_task(int tasks) {
  static const softaclKernel kernels[] = {SOFTACL_KERNEL(nothing)};
  softaclTileProgram program = {
      .version = SOFTACL_TILE_VERSION, .name = "stencil", .control = stencil, .kernels = kernels, .kernelCount = 1};
  return time_program(&program, (softaclTensor){device, 0, ACL_UINT8, ACL_FORMAT_ND, 1, {tasks}}) / tasks;
}

int main(void) {
  CHECK(aclrtSetDevice(0));
  CHECK(aclrtCreateStream(&stream));
  CHECK(aclrtMalloc(&device, sizeof(double) * MATRIX * MATRIX, ACL_MEM_MALLOC_HUGE_FIRST));
  CHECK(aclrtMallocHost(&host, sizeof(double) * MATRIX * MATRIX));
  fill_matrix(host, MATRIX, 0);
  CHECK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
  submit_small_tasks();
  CHECK(aclmdlRICaptureEnd(stream, &model));

  double times[2];
  compare(small_tasks, (int[]){0, 1}, MOST_ROUNDS, times);
  printf("%d small tasks: submitted %.0f us, replayed %.0f us, ratio %.2f\n", SMALL_TASKS, times[0] * 1e6,
         times[1] * 1e6, times[0] / times[1]);
  compare(cholesky, (int[]){1, 2}, 5, times);
  printf("Cholesky of %d: one core %.0f ms, two %.0f ms, ratio %.2f\n", MATRIX, times[0] * 1e3, times[1] * 1e3,
         times[0] / times[1]);
  compare(per_empty_task, (int[]){1000000, 100000}, 7, times);
  printf("per empty tile task: %.0f ns among a million, %.0f ns among 100,000, ratio %.2f\n", times[0] * 1e9,
         times[1] * 1e9, times[0] / times[1]);
  return 0;
}
