// Runs the tile program in cholesky.h at several sizes, in each way that the launcher offers, and checks it against a
// plain factorisation. With a file name as its argument, it also writes a swimlane for Perfetto.
// Arguments: cholesky_swimlane.json
#include "cholesky.h"
#include "common.h"

// Whether `result` is the factor of fill_matrix's variant.
static bool is_factor(const double *result, int64_t n, int variant) {
  double *plain = malloc(n * n * sizeof *plain);
  bool is_right = plain != NULL;
  if (plain) fill_matrix(plain, n, variant);
  for (int64_t i = 0; i < n && is_right; i++) {
    for (int64_t j = 0; j <= i; j++) {
      double rest = plain[i * n + j];
      for (int64_t k = 0; k < j; k++) rest -= plain[i * n + k] * plain[j * n + k];
      plain[i * n + j] = i == j ? sqrt(rest) : rest / plain[j * n + j];
      is_right &= fabs(result[i * n + j] - plain[i * n + j]) < 1e-10;
    }
  }
  free(plain);
  return is_right;
}

// Factors two matrices on a stream, and returns how many came out wrong.
static int on_stream(int64_t n, bool uses_cache, bool uses_capture, aclrtStream stream) {
  size_t bytes = n * n * sizeof(double);
  void *host, *device;
  CHECK(aclrtMallocHost(&host, bytes));
  CHECK(aclrtMalloc(&device, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  softaclTileProgram program = cholesky_program();
  softaclTensor matrix = square_matrix(device, n);
  // The operator spares later launches the registration, and the cache spares them the control function.
  softaclLaunchConfig config = {.stream = stream, .cachedOperator = softaclTileCreateOperator()};
  if (uses_cache) {
    config.cache = softaclTileCreateCache(&program, &matrix, 1);
    CHECK(config.cache ? ACL_SUCCESS : ACL_ERROR_FAILURE);
  }

  aclmdlRI model = NULL;
  int wrong = 0;
  for (int variant = 0; variant < 2; variant++) {
    fill_matrix(host, n, variant);
    if (!model) {
      if (uses_capture) CHECK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
      CHECK(aclrtMemcpyAsync(device, bytes, host, bytes, ACL_MEMCPY_HOST_TO_DEVICE, stream));
      CHECK(softaclTileLaunch(&program, &matrix, 1, &config));
      CHECK(aclrtMemcpyAsync(host, bytes, device, bytes, ACL_MEMCPY_DEVICE_TO_HOST, stream));
      if (uses_capture) CHECK(aclmdlRICaptureEnd(stream, &model));
    }
    if (model) CHECK(aclmdlRIExecuteAsync(model, stream));
    CHECK(aclrtSynchronizeStream(stream));
    wrong += !is_factor(host, n, variant);
  }

  if (model) CHECK(aclmdlRIDestroy(model));
  CHECK(softaclTileDestroyCache(config.cache));
  CHECK(softaclTileDestroyOperator(config.cachedOperator));
  CHECK(aclrtFree(device));
  CHECK(aclrtFreeHost(host));
  return wrong;
}

// The shortest way: host memory in, host memory out.
static int run_once(int64_t n, const char *swimlane) {
  double *host = malloc(n * n * sizeof *host);
  if (!host) return 1;
  fill_matrix(host, n, 0);
  softaclTileProgram program = cholesky_program();
  softaclTensor matrix = square_matrix(host, n);
  CHECK(softaclTileRunOnce(&program, &matrix, 1, &(softaclLaunchConfig){.swimlanePath = swimlane}));
  int wrong = !is_factor(host, n, 0);
  free(host);
  return wrong;
}

int main(int argc, char **argv) {
  CHECK(aclInit(NULL));
  CHECK(aclrtSetDevice(0));
  aclrtStream stream;
  CHECK(aclrtCreateStream(&stream));
  const int sizes[] = {1, TILE - 1, TILE, 2 * TILE + 1, 250};
  int all_wrong = 0;
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    int wrong = run_once(sizes[i], NULL);
    for (int way = 0; way < 4; way++) wrong += on_stream(sizes[i], way & 1, way & 2, stream);
    printf("n = %3d: %d of 9 results differ from a plain factorisation\n", sizes[i], wrong);
    all_wrong += wrong;
  }
  if (argc > 1) all_wrong += run_once(6 * TILE, argv[1]);
  CHECK(aclrtDestroyStream(stream));
  CHECK(aclrtResetDevice(0));
  CHECK(aclFinalize());
  return all_wrong > 0;
}
