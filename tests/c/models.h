/* Loading and running the models that models/manager.py writes. */
#ifndef SOFTACL_TESTS_MODELS_H
#define SOFTACL_TESTS_MODELS_H

#include "check.h"

#include <softacl/model.h>

static inline void start_in(const char *models) {
    OK(chdir(models));
    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
}

static inline uint32_t load(const char *path) {
    uint32_t model = 0;
    OK(aclmdlLoadFromFile(path, &model));
    return model;
}

static inline aclmdlDesc *describe(uint32_t model) {
    aclmdlDesc *desc = aclmdlCreateDesc();
    OK(aclmdlGetDesc(desc, model));
    return desc;
}

/* With a spare zero after it. */
static inline char *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    CHECK(file != NULL);
    OK(fseek(file, 0, SEEK_END));
    *size = (size_t)ftell(file);
    rewind(file);
    char *bytes = calloc(*size + 1, 1);
    EXPECT(fread(bytes, 1, *size, file), *size);
    fclose(file);
    return bytes;
}

static inline aclmdlDataset *add_buffer(aclmdlDataset *dataset, void *address, size_t size) {
    OK(aclmdlAddDatasetBuffer(dataset, aclCreateDataBuffer(address, size)));
    return dataset;
}

static inline aclmdlDataset *dataset_at(void *address, size_t size) {
    return add_buffer(aclmdlCreateDataset(), address, size);
}

static inline void *address_in(const aclmdlDataset *dataset, size_t index) {
    return aclGetDataBufferAddr(aclmdlGetDatasetBuffer(dataset, index));
}

/* Adds a device buffer of the floats first, first + 1, ... */
static inline aclmdlDataset *add_floats(aclmdlDataset *dataset, size_t count, float first) {
    float values[count];
    for (size_t i = 0; i < count; i++) values[i] = first + (float)i;
    void *address = device_bytes(sizeof values);
    OK(aclrtMemcpy(address, sizeof values, values, sizeof values, ACL_MEMCPY_HOST_TO_DEVICE));
    return add_buffer(dataset, address, sizeof values);
}

static inline aclmdlDataset *floats(size_t count, float first) {
    return add_floats(aclmdlCreateDataset(), count, first);
}

static inline void destroy_dataset(aclmdlDataset *dataset) {
    for (size_t index = 0; index < aclmdlGetDatasetNumBuffers(dataset); index++) {
        if (address_in(dataset, index)) OK(aclrtFree(address_in(dataset, index)));
        OK(aclDestroyDataBuffer(aclmdlGetDatasetBuffer(dataset, index)));
    }
    OK(aclmdlDestroyDataset(dataset));
}

/* Whether a buffer starts with first, first + step, ... */
static inline bool holds(const aclmdlDataset *dataset, size_t index, size_t count, float first, float step) {
    float values[count];
    OK(aclrtMemcpy(values, sizeof values, address_in(dataset, index), sizeof values, ACL_MEMCPY_DEVICE_TO_HOST));
    for (size_t i = 0; i < count; i++) {
        if (values[i] != first + step * (float)i) return false;
    }
    return true;
}

/* The type and format are wrong on purpose: only the dims count. */
static inline void set_shape(aclmdlDataset *dataset, size_t index, int64_t rows, int64_t columns) {
    aclTensorDesc *desc = aclCreateTensorDesc(ACL_INT8, 2, (int64_t[]){rows, columns}, ACL_FORMAT_NHWC);
    OK(aclmdlSetDatasetTensorDesc(dataset, desc, index));
    aclDestroyTensorDesc(desc);
}

/* Whether a form of the affine model, y = 4x + 1, gives that for a batch of 2. */
static inline bool runs_affine(uint32_t model) {
    aclmdlDataset *input = floats(8, 1), *output = floats(8, 0);
    set_shape(input, 0, 2, 4);
    bool is_right = aclmdlExecute(model, input, output) == ACL_SUCCESS && holds(output, 0, 8, 5, 4);
    destroy_dataset(input);
    destroy_dataset(output);
    return is_right;
}

static inline size_t free_memory(void) {
    size_t available = 0, total = 0;
    OK(aclrtGetMemInfo(ACL_HBM_MEM, &available, &total));
    return available;
}

/* How many of the process's mappings have this text in their line. */
static inline int mappings_of(const char *text) {
    FILE *maps = fopen("/proc/self/maps", "r");
    int count = 0;
    for (char line[4096]; fgets(line, sizeof line, maps);) count += strstr(line, text) != NULL;
    fclose(maps);
    return count;
}

#endif
