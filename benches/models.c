/* The measuring half of models.py. Arguments: ONNX Runtime's library, a count of runs, a count of loads. */
#include "../tests/c/check.h"

#include <dlfcn.h>
#include <time.h>

enum { ELEMENTS = 16, ROUNDS = 20, RUNS_BETWEEN_WAITS = 100 };

/* Positions in ONNX Runtime's table of functions, which only ever grows at its end. */
enum {
    ORT_CREATE_ENV = 3,
    ORT_CREATE_SESSION = 7,
    ORT_RUN = 9,
    ORT_CREATE_SESSION_OPTIONS = 10,
    ORT_CREATE_TENSOR_WITH_DATA = 49,
    ORT_CREATE_CPU_MEMORY_INFO = 69,
};
enum { ORT_API_VERSION = 1, ORT_LOG_ERRORS = 3, ORT_FLOAT = 1 };

static void *const *ort;
static void *session, *peer_input, *peer_output;
static float peer_x[ELEMENTS] = {-1, 2}, peer_y[ELEMENTS];

/* Each function returns NULL for success. */
#define ORT(position, parameters, ...) CHECK(((void *(*)parameters)ort[position])(__VA_ARGS__) == NULL)

static void *peer_tensor(void *memory, float *data) {
    void *tensor;
    ORT(ORT_CREATE_TENSOR_WITH_DATA, (void *, void *, size_t, int64_t *, size_t, int, void **), memory, data,
        sizeof peer_x, &(int64_t){ELEMENTS}, 1, ORT_FLOAT, &tensor);
    return tensor;
}

static void start_peer(const char *path) {
    void *library = dlopen(path, RTLD_NOW), *environment, *options, *memory;
    CHECK(library != NULL);
    void *(**get_api)(uint32_t) = ((void *(*)(void))dlsym(library, "OrtGetApiBase"))();
    ort = (*get_api)(ORT_API_VERSION);
    ORT(ORT_CREATE_ENV, (int, const char *, void **), ORT_LOG_ERRORS, "bench", &environment);
    ORT(ORT_CREATE_SESSION_OPTIONS, (void **), &options);
    ORT(ORT_CREATE_SESSION, (void *, const char *, void *, void **), environment, "one_node.onnx", options, &session);
    ORT(ORT_CREATE_CPU_MEMORY_INFO, (int, int, void **), 0, 0, &memory);
    peer_input = peer_tensor(memory, peer_x);
    peer_output = peer_tensor(memory, peer_y);
}

static void run_peer(void) {
    ORT(ORT_RUN, (void *, void *, const char **, void **, size_t, const char **, size_t, void **), session, NULL,
        &(const char *){"x"}, &peer_input, 1, &(const char *){"y"}, 1, &peer_output);
}

static uint32_t one_node;
static aclmdlDataset *input, *output;

static void run_blocking(void) { OK(aclmdlExecute(one_node, input, output)); }

static void run_queued(void) {
    static unsigned queued;
    OK(aclmdlExecuteAsync(one_node, input, output, NULL));
    if (++queued % RUNS_BETWEEN_WAITS == 0) OK(aclrtSynchronizeStream(NULL));
}

static void load_run_unload(void) {
    uint32_t model;
    OK(aclmdlLoadFromFile("layers.om", &model));
    OK(aclmdlExecute(model, input, output));
    OK(aclmdlUnload(model));
}

static double seconds_each(void (*action)(void), long count) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long done = 0; done < count; done++) action();
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9) / count;
}

static double resident_mib(void) {
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    EXPECT(fscanf(file, "%*d %ld", &pages), 1);
    fclose(file);
    return pages * sysconf(_SC_PAGESIZE) / 1048576.0;
}

static void report_growth(const char *what, void (*action)(void), long count) {
    seconds_each(action, count / 20 + 1);
    double before = resident_mib();
    seconds_each(action, count);
    OK(aclrtSynchronizeStream(NULL));
    double after = resident_mib();
    printf("resident memory over %ld %s: %.2f to %.2f MiB, ratio %.3f\n", count, what, before, after, after / before);
}

static aclmdlDataset *device_dataset(void) {
    aclmdlDataset *dataset = aclmdlCreateDataset();
    OK(aclmdlAddDatasetBuffer(dataset, aclCreateDataBuffer(device_bytes(sizeof peer_x), sizeof peer_x)));
    return dataset;
}

int main(int argc, char **argv) {
    EXPECT(argc, 4);
    long runs = atol(argv[2]), loads = atol(argv[3]);
    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
    OK(aclmdlLoadFromFile("one_node.om", &one_node));
    input = device_dataset();
    output = device_dataset();
    report_growth("blocking runs", run_blocking, runs);
    report_growth("queued runs", run_queued, runs);
    report_growth("loads and unloads", load_run_unload, loads);

    start_peer(argv[1]);
    double ours = 1, theirs = 1;
    for (int round = 0; round < ROUNDS; round++) {
        double our_round = seconds_each(run_blocking, runs / ROUNDS + 1);
        double their_round = seconds_each(run_peer, runs / ROUNDS + 1);
        if (our_round < ours) ours = our_round;
        if (their_round < theirs) theirs = their_round;
    }
    CHECK(peer_y[0] == 0 && peer_y[1] == 2);
    printf("one node: aclmdlExecute %.0f ns, ONNX Runtime %.0f ns, ratio %.2f\n", ours * 1e9, theirs * 1e9,
           ours / theirs);
}
