// Lesson 2: overlap copies and runs. One stream uploads the next picture while another classifies this one.
//
// Tasks on one stream run in order; streams run independently, and only events order one against another.
//
// Arguments: digits.om digit.pgm
// Prints: 16 frames as expected
#include <string.h>

#include "common.h"

enum { FRAMES = 16, SLOTS = 2 };
static const size_t PICTURE_BYTES = PIXELS * sizeof(float), RESULT_BYTES = CLASSES * sizeof(float);

// The device memory of one frame in flight. With two, one can be filled while the other is in use.
typedef struct {
  void *input, *output;
  aclmdlDataset *inputs, *outputs;
  aclrtEvent filled, emptied;
} Slot;

static aclmdlDataset *allocate(void **memory, size_t size) {
  CHECK(aclrtMalloc(memory, size, ACL_MEM_MALLOC_HUGE_FIRST));
  aclmdlDataset *dataset = aclmdlCreateDataset();
  CHECK(aclmdlAddDatasetBuffer(dataset, aclCreateDataBuffer(*memory, size)));
  return dataset;
}

static void release(aclmdlDataset *dataset, void *memory) {
  CHECK(aclDestroyDataBuffer(aclmdlGetDatasetBuffer(dataset, 0)));
  CHECK(aclmdlDestroyDataset(dataset));
  CHECK(aclrtFree(memory));
}

int main(int argc, char **argv) {
  require_arguments(argc, argv);
  CHECK(aclInit(NULL));
  CHECK(aclrtSetDevice(0));
  uint32_t model;
  CHECK(aclmdlLoadFromFile(argv[1], &model));

  // A copy is asynchronous only from or to pinned memory. Each frame is the picture at another brightness.
  float *pictures, *results;
  CHECK(aclrtMallocHost((void **)&pictures, FRAMES * PICTURE_BYTES));
  CHECK(aclrtMallocHost((void **)&results, FRAMES * RESULT_BYTES));
  read_picture(argv[2], pictures);
  for (int i = PIXELS; i < FRAMES * PIXELS; i++) pictures[i] = pictures[i - PIXELS] * 0.95f;

  aclrtStream upload, compute;
  CHECK(aclrtCreateStream(&upload));
  CHECK(aclrtCreateStream(&compute));
  Slot slots[SLOTS];
  for (Slot *slot = slots; slot < slots + SLOTS; slot++) {
    slot->inputs = allocate(&slot->input, PICTURE_BYTES);
    slot->outputs = allocate(&slot->output, RESULT_BYTES);
    // A wait on this kind of event is tied to the record before it, and passes at once if there was none.
    CHECK(aclrtCreateEventExWithFlag(&slot->filled, ACL_EVENT_SYNC));
    CHECK(aclrtCreateEventExWithFlag(&slot->emptied, ACL_EVENT_SYNC));
  }

  // None of these calls waits: they only queue work.
  for (int frame = 0; frame < FRAMES; frame++) {
    Slot *slot = &slots[frame % SLOTS];
    float *picture = pictures + frame * PIXELS, *result = results + frame * CLASSES;
    CHECK(aclrtStreamWaitEvent(upload, slot->emptied));
    CHECK(aclrtMemcpyAsync(slot->input, PICTURE_BYTES, picture, PICTURE_BYTES, ACL_MEMCPY_HOST_TO_DEVICE, upload));
    CHECK(aclrtRecordEvent(slot->filled, upload));

    CHECK(aclrtStreamWaitEvent(compute, slot->filled));
    CHECK(aclmdlExecuteAsync(model, slot->inputs, slot->outputs, compute));
    CHECK(aclrtRecordEvent(slot->emptied, compute));
    CHECK(aclrtMemcpyAsync(result, RESULT_BYTES, slot->output, RESULT_BYTES, ACL_MEMCPY_DEVICE_TO_HOST, compute));
  }
  // A task that failed shows here, not at the call that queued it.
  CHECK(aclrtSynchronizeStream(upload));
  CHECK(aclrtSynchronizeStream(compute));

  // The same frames, one at a time, must give the same results.
  for (int frame = 0; frame < FRAMES; frame++) {
    float alone[CLASSES], *picture = pictures + frame * PIXELS;
    CHECK(aclrtMemcpy(slots->input, PICTURE_BYTES, picture, PICTURE_BYTES, ACL_MEMCPY_HOST_TO_DEVICE));
    CHECK(aclmdlExecute(model, slots->inputs, slots->outputs));
    CHECK(aclrtMemcpy(alone, sizeof alone, slots->output, RESULT_BYTES, ACL_MEMCPY_DEVICE_TO_HOST));
    if (memcmp(alone, results + frame * CLASSES, RESULT_BYTES) != 0) {
      fprintf(stderr, "frame %d differs\n", frame);
      return 1;
    }
    printf("frame %2d: class %d, with probability %.3f\n", frame, best_class(alone), alone[best_class(alone)]);
  }
  printf("%d frames as expected\n", FRAMES);

  for (Slot *slot = slots; slot < slots + SLOTS; slot++) {
    CHECK(aclrtDestroyEvent(slot->filled));
    CHECK(aclrtDestroyEvent(slot->emptied));
    release(slot->inputs, slot->input);
    release(slot->outputs, slot->output);
  }
  CHECK(aclrtDestroyStream(upload));
  CHECK(aclrtDestroyStream(compute));
  CHECK(aclrtFreeHost(pictures));
  CHECK(aclrtFreeHost(results));
  CHECK(aclmdlUnload(model));
  CHECK(aclrtResetDevice(0));
  CHECK(aclFinalize());
  return 0;
}
