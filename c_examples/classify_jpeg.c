// Lesson 5: classify a JPEG file without touching a pixel on the host. DVPP decodes and resizes it, and AIPP, which
// atc built into the model from digits_aipp.cfg, turns the bytes into the model's floats.
//
// Arguments: digits_aipp.om digit.jpg
// Prints: class 7, .* in the host run mode
// On a board: class 7, .* in the device run mode
#include "acl/ops/acl_dvpp.h"
#include "common.h"

#define NV12 PIXEL_FORMAT_YUV_SEMIPLANAR_420

// Older chips need rows that are a multiple of 16 bytes. NV12 has half a byte of colour for each byte of brightness.
enum { STRIDE = 32, RESIZED_BYTES = STRIDE * SIDE * 3 / 2 };

// A board's CPU shares the device's memory, so there the file goes straight to where the decoder reads it.
static void *read_file(const char *path, bool on_board, uint32_t *size) {
  FILE *file = fopen(path, "rb");
  long length = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
  void *bytes = NULL;
  if (length > 0 && length <= INT32_MAX) {
    *size = (uint32_t)length;
    CHECK(on_board ? acldvppMalloc(&bytes, *size) : aclrtMallocHost(&bytes, *size));
    rewind(file);
  }
  if (!bytes || fread(bytes, 1, *size, file) != *size) {
    fprintf(stderr, "%s cannot be read, or is empty\n", path);
    exit(1);
  }
  fclose(file);
  return bytes;
}

static acldvppPicDesc *new_picture(uint32_t size) {
  void *data;
  CHECK(acldvppMalloc(&data, size));
  // DVPP never writes the padding of a row, and the model is handed all of the buffer.
  CHECK(aclrtMemset(data, size, 0, size));
  acldvppPicDesc *picture = acldvppCreatePicDesc();
  CHECK(acldvppSetPicDescData(picture, data));
  CHECK(acldvppSetPicDescSize(picture, size));
  CHECK(acldvppSetPicDescFormat(picture, NV12));
  return picture;
}

static void destroy_picture(acldvppPicDesc *picture) {
  CHECK(acldvppFree(acldvppGetPicDescData(picture)));
  CHECK(acldvppDestroyPicDesc(picture));
}

static acldvppPicDesc *decode(const char *path, bool on_board, acldvppChannelDesc *channel, aclrtStream stream) {
  uint32_t file_size = 0, decoded_size;
  void *file = read_file(path, on_board, &file_size), *on_device = file;
  // The header is read by the CPU, and the picture by the device.
  CHECK(acldvppJpegPredictDecSize(file, file_size, NV12, &decoded_size));
  if (!on_board) {
    CHECK(acldvppMalloc(&on_device, file_size));
    CHECK(aclrtMemcpy(on_device, file_size, file, file_size, ACL_MEMCPY_HOST_TO_DEVICE));
    CHECK(aclrtFreeHost(file));
  }
  acldvppPicDesc *decoded = new_picture(decoded_size);
  CHECK(acldvppJpegDecodeAsync(channel, on_device, file_size, decoded, stream));
  // Strides differ between chips. After the synchronise, the descriptor has those that the decoder chose.
  CHECK(aclrtSynchronizeStream(stream));
  CHECK(acldvppFree(on_device));
  return decoded;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s MODEL.om PICTURE.jpg\n", argv[0]);
    return 2;
  }
  aclrtRunMode run_mode;
  aclrtStream stream;
  uint32_t model;
  CHECK(aclInit(NULL));
  CHECK(aclrtSetDevice(0));
  CHECK(aclrtGetRunMode(&run_mode));
  CHECK(aclrtCreateStream(&stream));
  CHECK(aclmdlLoadFromFile(argv[1], &model));
  bool on_board = run_mode == ACL_DEVICE;
  acldvppChannelDesc *channel = acldvppCreateChannelDesc();
  CHECK(acldvppCreateChannel(channel));

  acldvppPicDesc *decoded = decode(argv[2], on_board, channel, stream), *resized = new_picture(RESIZED_BYTES);
  CHECK(acldvppSetPicDescWidth(resized, SIDE));
  CHECK(acldvppSetPicDescHeight(resized, SIDE));
  CHECK(acldvppSetPicDescWidthStride(resized, STRIDE));
  CHECK(acldvppSetPicDescHeightStride(resized, SIDE));
  acldvppResizeConfig *bilinear = acldvppCreateResizeConfig();

  // The resized picture is the model's input as it stands, and the stream keeps the two in order.
  float copied[CLASSES];
  void *output;
  CHECK(aclrtMalloc(&output, sizeof copied, ACL_MEM_MALLOC_HUGE_FIRST));
  aclmdlDataset *inputs = dataset_of(acldvppGetPicDescData(resized), RESIZED_BYTES);
  aclmdlDataset *outputs = dataset_of(output, sizeof copied);
  CHECK(acldvppVpcResizeAsync(channel, decoded, resized, bilinear, stream));
  CHECK(aclmdlExecuteAsync(model, inputs, outputs, stream));
  CHECK(aclrtSynchronizeStream(stream));

  if (!on_board) CHECK(aclrtMemcpy(copied, sizeof copied, output, sizeof copied, ACL_MEMCPY_DEVICE_TO_HOST));
  const float *probabilities = on_board ? output : copied;
  int best = best_class(probabilities);
  printf("class %d, with probability %.3f, from %u x %u pixels, in the %s run mode\n", best, probabilities[best],
         acldvppGetPicDescWidth(decoded), acldvppGetPicDescHeight(decoded), on_board ? "device" : "host");

  destroy_dataset(inputs);
  destroy_dataset(outputs);
  CHECK(aclrtFree(output));
  CHECK(acldvppDestroyResizeConfig(bilinear));
  destroy_picture(resized);
  destroy_picture(decoded);
  CHECK(acldvppDestroyChannel(channel));
  CHECK(acldvppDestroyChannelDesc(channel));
  CHECK(aclmdlUnload(model));
  CHECK(aclrtDestroyStream(stream));
  CHECK(aclrtResetDevice(0));
  CHECK(aclFinalize());
  return 0;
}
