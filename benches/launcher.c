// What replay saves, and how tile programs scale. After sourcing a toolkit's set_env.sh:
//   cc -O2 benches/launcher.c -I$ASCEND_HOME_PATH/include -L$ASCEND_HOME_PATH/lib64 -lascendcl -lm -o launcher
#include <string.h>
#include <time.h>

#include "../c_examples/cholesky.h"
#include "../c_examples/common.h"

enum { SMALL_TASKS = 1000, MATRIX = 1536, CHAINS = 64, MILLION = 1000000, MOST_ROUNDS = 201 };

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

static double median(double *values, int count) {
  qsort(values, count, sizeof *values, by_size);
  return values[count / 2];
}

typedef struct {
  double first, second, ratio;
} Medians;

// Each round measures both settings, and they take turns to lead. Its own ratio cancels what the host does to both.
static Medians compare(double (*measure)(int), int first, int second, int rounds) {
  double firsts[MOST_ROUNDS], seconds[MOST_ROUNDS], ratios[MOST_ROUNDS];
  for (int round = 0; round < rounds; round++) {
    if (round % 2) seconds[round] = measure(second);
    firsts[round] = measure(first);
    if (round % 2 == 0) seconds[round] = measure(second);
    ratios[round] = firsts[round] / seconds[round];
  }
  return (Medians){median(firsts, rounds), median(seconds, rounds), median(ratios, rounds)};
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

// Over a million tasks in all, however many a launch has, so that both sizes meet as much of the host's noise.
static double per_empty_task(int tasks) {
  static const softaclKernel kernels[] = {SOFTACL_KERNEL(nothing)};
  softaclTileProgram program = {
      .version = SOFTACL_TILE_VERSION, .name = "stencil", .control = stencil, .kernels = kernels, .kernelCount = 1};
  softaclTensor shape = {device, SOFTACL_TENSOR_INPUT, ACL_UINT8, ACL_FORMAT_ND, 1, {tasks}};
  double seconds = 0;
  for (int launch = 0; launch < MILLION / tasks; launch++) seconds += time_program(&program, shape);
  return seconds / MILLION;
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

  Medians times = compare(small_tasks, 0, 1, MOST_ROUNDS);
  printf("%d small tasks: submitted %.0f us, replayed %.0f us, ratio %.2f\n", SMALL_TASKS, times.first * 1e6,
         times.second * 1e6, times.ratio);
  times = compare(cholesky, 1, 2, 7);
  printf("Cholesky of %d: one core %.0f ms, two %.0f ms, ratio %.2f\n", MATRIX, times.first * 1e3, times.second * 1e3,
         times.ratio);
  times = compare(per_empty_task, MILLION, MILLION / 10, 15);
  printf("per empty tile task: %.0f ns among a million, %.0f ns among 100,000, ratio %.2f\n", times.first * 1e9,
         times.second * 1e9, times.ratio);
  return 0;
}
