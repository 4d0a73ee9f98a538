/* Started models, priorities and the hang monitor, around a run that the test holds in the middle. */
#include "models.h"

#include <time.h>

static int entered[2], released[2];

static aclmdlDataset *wait_input(void) {
    float pipes[] = {entered[1], released[0]};
    aclmdlDataset *input = floats(2, 0);
    OK(aclrtMemcpy(address_in(input, 0), sizeof pipes, pipes, sizeof pipes, ACL_MEMCPY_HOST_TO_DEVICE));
    return input;
}

static void await_entry(void) { EXPECT(read(entered[0], &(char){0}, 1), 1); }

static void release_run(void) { EXPECT(write(released[1], "", 1), 1); }

static aclError results[8];
static _Atomic size_t heard;

static void note_result(uint32_t model, aclError result, aclmdlDataset *output, void *position) {
    EXPECT(position, heard);
    EXPECT(softaclModelSubmitAndWait(model, output, output) == ACL_SUCCESS, false);
    results[heard] = result;
    heard++;
}

static void *stop(void *model) {
    OK(softaclModelStop(*(uint32_t *)model));
    return NULL;
}

static void the_queue_is_bounded_and_stop_fails_what_waits(void) {
    uint32_t model = load("wait.om");
    aclmdlDataset *input = wait_input(), *output = floats(2, 0);
    EXPECT(softaclModelSubmit(model, input, output, note_result, NULL), ACL_ERROR_GE_FAILURE);
    OK(softaclModelStop(model));
    OK(softaclModelStart(model, 2));
    EXPECT(softaclModelStart(model, 2), ACL_ERROR_GE_FAILURE);
    OK(softaclModelSubmit(model, input, output, note_result, (void *)0));
    await_entry();
    OK(softaclModelSubmit(model, input, output, note_result, (void *)1));
    OK(softaclModelSubmit(model, input, output, note_result, (void *)2));
    size_t waiting;
    bool running;
    OK(softaclModelGetBacklog(model, &waiting, &running));
    CHECK(waiting == 2 && running);
    EXPECT(softaclModelSubmit(model, input, output, note_result, NULL), ACL_ERROR_RT_QUEUE_FULL);

    pthread_t stopper = start_thread(stop, &model);
    while (softaclModelSubmit(model, input, output, note_result, NULL) == ACL_ERROR_RT_QUEUE_FULL) usleep(1000);
    release_run();
    OK(pthread_join(stopper, NULL));
    CHECK(heard == 3 && results[0] == ACL_SUCCESS && results[1] == ACL_ERROR_GE_FAILURE && results[2] == results[1]);
}

static void a_failed_request_stops_no_other(void) {
    uint32_t model = load("custom.om");
    aclmdlDataset *output = dataset_at(NULL, 0);
    heard = 0;
    OK(softaclModelStart(model, 4));
    OK(softaclModelSubmit(model, floats(4, -1), output, note_result, (void *)0));
    OK(softaclModelSubmit(model, floats(4, 1), output, note_result, (void *)1));
    EXPECT(softaclModelSubmitAndWait(model, floats(4, -1), floats(4, 0)), ACL_ERROR_GE_FAILURE);
    CHECK(heard == 2 && results[0] == ACL_ERROR_GE_FAILURE && results[1] == ACL_SUCCESS && holds(output, 0, 4, 3, 3));
    OK(aclmdlUnload(model));
}

static void an_abandoned_run_ends_between_its_operators(void) {
    uint32_t model = load("wait.om");
    aclrtStream stream = new_stream();
    aclmdlDataset *abandoned = floats(2, 5), *next = floats(2, 5);
    OK(aclmdlExecuteAsync(model, wait_input(), abandoned, stream));
    await_entry();
    OK(aclrtDestroyStreamForce(stream));
    release_run();
    release_run();
    /* Runs of one id take turns, so this one also waits for the other to end. */
    OK(aclmdlExecute(model, wait_input(), next));
    await_entry();
    CHECK(holds(abandoned, 0, 2, 5, 1) && holds(next, 0, 2, 1, 0));
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void a_lazy_run_gives_way_but_is_not_starved(void) {
    uint32_t lazy = load("affine.om");
    EXPECT(softaclModelSetPriority(lazy, 8), ACL_ERROR_INVALID_PARAM);
    OK(softaclModelSetPriority(lazy, 7));
    double start = now();
    CHECK(runs_affine(lazy) && now() - start >= 0.25);
}

static void the_monitor_names_the_running_operator(const char *folder) {
    char trigger[64], record[64], line[4096] = "";
    snprintf(trigger, sizeof trigger, "%s/exec_record_trigger", folder);
    snprintf(record, sizeof record, "%s/exec_record_%d", folder, getpid());
    fclose(fopen(trigger, "w"));
    for (int tries = 0; tries < 6000 && !strchr(line, '\n'); tries++) {
        usleep(10000);
        FILE *file = fopen(record, "r");
        if (file && !fgets(line, sizeof line, file)) line[0] = 0;
        if (file) fclose(file);
    }
    CHECK(strstr(line, "\"operator\":\"wait_here\"") && strstr(line, "\"state\":\"running\""));
    OK(unlink(trigger) || unlink(record) || rmdir(folder));
}

int main(void) {
    char folder[] = "monitor-XXXXXX";
    start_in(MODELS_DIR);
    setenv("NPU_COLLECT_PATH", mkdtemp(folder), 1);
    OK(pipe(entered) || pipe(released));
    OK(softaclAllowEmbeddedCode(true));
    the_queue_is_bounded_and_stop_fails_what_waits();
    a_failed_request_stops_no_other();
    an_abandoned_run_ends_between_its_operators();

    OK(aclmdlExecuteAsync(load("wait.om"), wait_input(), floats(2, 0), NULL));
    await_entry();
    a_lazy_run_gives_way_but_is_not_starved();
    the_monitor_names_the_running_operator(folder);
    release_run();
    OK(aclrtSynchronizeStream(NULL));
}
