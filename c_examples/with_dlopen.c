// Lesson 4: load the library at run time, as a program does that should also start where there is no Ascend toolkit.
// It is not linked to the library, and uses the header only for the functions' types.
//
// Arguments: digits.om digit.pgm
// Prints: class 7
#include <dlfcn.h>

#include "common.h"

static void *library;

static void *find(const char *name) {
  void *function = dlsym(library, name);
  if (!function) {
    fprintf(stderr, "%s\n", dlerror());
    exit(1);
  }
  return function;
}

// Declares a pointer that hides the header's function of the same name, and fills it in.
#define IMPORT(name) __typeof__(name) *name = (__typeof__(name))find(#name)

int main(int argc, char **argv) {
  require_arguments(argc, argv);
  float pixels[PIXELS], probabilities[CLASSES];
  read_picture(argv[2], pixels);

  // set_env.sh puts the toolkit on LD_LIBRARY_PATH.
  library = dlopen("libascendcl.so", RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    fprintf(stderr, "no Ascend toolkit: %s\n", dlerror());
    return 1;
  }
  IMPORT(aclGetRecentErrMsg);
  IMPORT(aclInit);
  IMPORT(aclFinalize);
  IMPORT(aclrtSetDevice);
  IMPORT(aclrtResetDevice);
  IMPORT(aclrtMalloc);
  IMPORT(aclrtFree);
  IMPORT(aclrtMemcpy);
  IMPORT(aclCreateDataBuffer);
  IMPORT(aclGetDataBufferAddr);
  IMPORT(aclDestroyDataBuffer);
  IMPORT(aclmdlLoadFromFile);
  IMPORT(aclmdlUnload);
  IMPORT(aclmdlCreateDataset);
  IMPORT(aclmdlAddDatasetBuffer);
  IMPORT(aclmdlDestroyDataset);
  IMPORT(aclmdlExecute);

  CHECK(aclInit(NULL));
  CHECK(aclrtSetDevice(0));
  uint32_t model;
  CHECK(aclmdlLoadFromFile(argv[1], &model));
  void *input;
  CHECK(aclrtMalloc(&input, sizeof pixels, ACL_MEM_MALLOC_HUGE_FIRST));
  CHECK(aclrtMemcpy(input, sizeof pixels, pixels, sizeof pixels, ACL_MEMCPY_HOST_TO_DEVICE));

  // An output buffer with no address asks the run to allocate it, which suits outputs of unknown size too.
  aclDataBuffer *picture = aclCreateDataBuffer(input, sizeof pixels), *result = aclCreateDataBuffer(NULL, 0);
  aclmdlDataset *inputs = aclmdlCreateDataset(), *outputs = aclmdlCreateDataset();
  CHECK(aclmdlAddDatasetBuffer(inputs, picture));
  CHECK(aclmdlAddDatasetBuffer(outputs, result));
  CHECK(aclmdlExecute(model, inputs, outputs));
  void *output = aclGetDataBufferAddr(result);
  CHECK(aclrtMemcpy(probabilities, sizeof probabilities, output, sizeof probabilities, ACL_MEMCPY_DEVICE_TO_HOST));
  printf("class %d\n", best_class(probabilities));

  CHECK(aclmdlDestroyDataset(inputs));
  CHECK(aclmdlDestroyDataset(outputs));
  CHECK(aclDestroyDataBuffer(picture));
  CHECK(aclDestroyDataBuffer(result));
  CHECK(aclrtFree(input));
  CHECK(aclrtFree(output));
  CHECK(aclmdlUnload(model));
  CHECK(aclrtResetDevice(0));
  CHECK(aclFinalize());
  return dlclose(library);
}
