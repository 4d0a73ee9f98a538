// Lesson 1: classify a picture. Nearly every AscendCL program has these five steps.
//
// Arguments: digits.om digit.pgm
// Prints: class 7
#include "common.h"

int main(int argc, char **argv) {
  require_arguments(argc, argv);
  float pixels[PIXELS], probabilities[CLASSES];
  read_picture(argv[2], pixels);

  // 1. Start the runtime, and give this thread a device.
  CHECK(aclInit(NULL));
  CHECK(aclrtSetDevice(0));

  // 2. Load the model that atc compiled, and ask how large its input and output are.
  uint32_t model;
  CHECK(aclmdlLoadFromFile(argv[1], &model));
  aclmdlDesc *desc = aclmdlCreateDesc();
  CHECK(aclmdlGetDesc(desc, model));
  size_t input_size = aclmdlGetInputSizeByIndex(desc, 0), output_size = aclmdlGetOutputSizeByIndex(desc, 0);
  if (input_size != sizeof pixels || output_size != sizeof probabilities) {
    fprintf(stderr, "%s is not a classifier of %d x %d pictures into %d classes\n", argv[1], SIDE, SIDE, CLASSES);
    return 1;
  }

  // 3. Allocate device memory. The host may not touch it, only copy to and from it.
  void *input, *output;
  CHECK(aclrtMalloc(&input, input_size, ACL_MEM_MALLOC_HUGE_FIRST));
  CHECK(aclrtMalloc(&output, output_size, ACL_MEM_MALLOC_HUGE_FIRST));
  aclmdlDataset *inputs = dataset_of(input, input_size), *outputs = dataset_of(output, output_size);

  // 4. Copy in, run, copy out. Each of these calls returns when its work is done.
  CHECK(aclrtMemcpy(input, input_size, pixels, sizeof pixels, ACL_MEMCPY_HOST_TO_DEVICE));
  CHECK(aclmdlExecute(model, inputs, outputs));
  CHECK(aclrtMemcpy(probabilities, sizeof probabilities, output, output_size, ACL_MEMCPY_DEVICE_TO_HOST));

  for (int i = 0; i < PIXELS; i++) printf("%s%s", pixels[i] > 0.5f ? "##" : "  ", i % SIDE == SIDE - 1 ? "\n" : "");
  int best = best_class(probabilities);
  printf("class %d, with probability %.3f, on %s\n", best, probabilities[best], aclrtGetSocName());

  // 5. Release everything, in the opposite order.
  destroy_dataset(inputs);
  destroy_dataset(outputs);
  CHECK(aclrtFree(input));
  CHECK(aclrtFree(output));
  CHECK(aclmdlDestroyDesc(desc));
  CHECK(aclmdlUnload(model));
  CHECK(aclrtResetDevice(0));
  CHECK(aclFinalize());
  return 0;
}
