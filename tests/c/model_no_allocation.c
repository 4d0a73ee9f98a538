/* A run of a static or gear model never calls the heap. */
#include "models.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static _Thread_local int allocations;

void *malloc(size_t size) { return allocations++, __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return allocations++, __libc_calloc(count, size); }
void *realloc(void *block, size_t size) { return allocations++, __libc_realloc(block, size); }

static void expect_none(const char *path, aclmdlDataset *input, aclmdlDataset *output) {
    allocations = 0;
    uint32_t model = load(path);
    CHECK(allocations > 0);
    OK(aclmdlExecute(model, input, output));
    allocations = 0;
    OK(aclmdlExecute(model, input, output));
    EXPECT(allocations, 0);
}

int main(void) {
    start_in(MODELS_DIR);
    aclmdlDataset *described = floats(8, 0);
    set_shape(described, 0, 2, 4);
    expect_none("affine.om", floats(8, 0), floats(8, 0));
    expect_none("affine.om", described, floats(8, 0));
    expect_none("affine_gears.om", add_floats(floats(16, 0), 1, 0), floats(16, 0));
    expect_none("update.om", floats(4, 0), floats(4, 0));
}
