/* Model runs in a capture. */
#include "capture.h"
#include "models.h"

int main(void) {
    start_in(MODELS_DIR);
    uint32_t affine = load("affine.om");
    aclmdlDataset *input = floats(8, 1), *middle = floats(8, 0), *output = floats(8, 0), *other = floats(8, 2);
    aclrtStream second = new_stream(), stream = begin_capture(RELAXED);
    OK(aclmdlExecuteAsync(affine, input, middle, stream));
    order(stream, second);
    OK(aclmdlExecuteAsync(affine, middle, output, second));
    order(second, stream);
    aclmdlRI model = end_capture(stream);
    CHECK(holds(output, 0, 8, 0, 1));

    /* Each run gives y = 4x + 1. */
    replay(model, stream);
    CHECK(holds(output, 0, 8, 21, 16));
    OK(aclrtMemcpy(address_in(input, 0), 32, address_in(other, 0), 32, ACL_MEMCPY_DEVICE_TO_DEVICE));
    replay(model, NULL);
    CHECK(holds(output, 0, 8, 37, 16));
    OK(aclmdlRIDestroy(model));
    OK(aclmdlUnload(affine));
    return 0;
}
