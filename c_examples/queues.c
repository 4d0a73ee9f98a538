// Lesson 3: a model that is loaded with queues runs by itself, once for each item that arrives.
//
// Arguments: digits.om digit.pgm
// Prints: request 39: class 7
#include <pthread.h>

#include "acl/acl_tdt_queue.h"
#include "common.h"

// More than both queues hold. The model waits while its output queue is full, and so does the producer behind it.
enum { REQUESTS = 40, WAIT_FOR_EVER = -1 };

static float pixels[PIXELS];
static uint32_t input_queue, output_queue;

static void *produce(void *context) {
  // A new thread has no context until it is given one.
  CHECK(aclrtSetCurrentContext(context));
  for (int request = 0; request < REQUESTS; request++) {
    // An item is the tensor's raw bytes. Its user data comes back with the result.
    CHECK(acltdtEnqueueData(input_queue, pixels, sizeof pixels, &request, sizeof request, WAIT_FOR_EVER, 0));
  }
  return NULL;
}

int main(int argc, char **argv) {
  require_arguments(argc, argv);
  read_picture(argv[2], pixels);
  CHECK(aclInit(NULL));
  CHECK(aclrtSetDevice(0));

  // One queue for each of the model's inputs and outputs.
  CHECK(acltdtCreateQueue(NULL, &input_queue));
  CHECK(acltdtCreateQueue(NULL, &output_queue));
  uint32_t model;
  CHECK(aclmdlLoadFromFileWithQ(argv[1], &model, &input_queue, 1, &output_queue, 1));

  aclrtContext context;
  CHECK(aclrtGetCurrentContext(&context));
  pthread_t producer;
  if (pthread_create(&producer, NULL, produce, context) != 0) return 1;

  for (int expected = 0; expected < REQUESTS; expected++) {
    float result[CLASSES];
    size_t size;
    int request;
    CHECK(acltdtDequeueData(output_queue, result, sizeof result, &size, &request, sizeof request, WAIT_FOR_EVER));
    // Results keep the order of the requests.
    if (request != expected) return 1;
    printf("request %d: class %d\n", request, best_class(result));
  }
  pthread_join(producer, NULL);

  // Unload the model before its queues go.
  CHECK(aclmdlUnload(model));
  CHECK(acltdtDestroyQueue(input_queue));
  CHECK(acltdtDestroyQueue(output_queue));
  CHECK(aclrtResetDevice(0));
  CHECK(aclFinalize());
  return 0;
}
