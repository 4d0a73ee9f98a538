/* Custom operators on float32 tensors, whose output has the input's shape. */
#include <softacl/custom_op.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t element_count(const softaclOpTensor *tensor) {
    size_t count = 1;
    for (uint32_t axis = 0; axis < tensor->rank; axis++) count *= (size_t)tensor->dims[axis];
    return count;
}

static int fail(softaclOpCall *call, const char *cause) {
    snprintf(call->message, sizeof call->message, "%s", cause);
    return 1;
}

static int same_shape(softaclOpCall *call) {
    if (call->inputs[0].dataType != ACL_FLOAT) return fail(call, "only float32 will do");
    call->outputs[0] = call->inputs[0];
    call->workspaceSize = element_count(call->inputs) * sizeof(float);
    return 0;
}

static const void *attribute(const softaclOpCall *call, const char *name, int32_t kind, size_t count) {
    for (const softaclOpAttribute *each = call->attributes; each < call->attributes + call->attributeCount; each++) {
        if (strcmp(each->name, name) == 0 && each->kind == kind && each->count == count) return each->values;
    }
    return NULL;
}

/* Multiplies by `factor`, by way of the workspace. */
static int scale(softaclOpCall *call) {
    const float *factor = attribute(call, "factor", SOFTACL_OP_FLOATS, 1), *input = call->inputs[0].data;
    const char *const *label = attribute(call, "label", SOFTACL_OP_STRINGS, 1);
    const int64_t *axes = attribute(call, "axes", SOFTACL_OP_INTS, 2);
    if (!factor || !label || strcmp(*label, "thrice") != 0 || !axes || axes[1] != 5) return fail(call, "attributes");
    if (input[0] < 0) return fail(call, "the input is negative");
    for (size_t i = 0; i < element_count(call->inputs); i++) ((float *)call->workspace)[i] = *factor * input[i];
    memcpy(call->outputs[0].data, call->workspace, call->workspaceSize);
    return 0;
}

/* Adds the number of runs before this one. */
static int count(softaclOpCall *call) {
    float *runs = call->state, *output = call->outputs[0].data;
    for (size_t i = 0; i < element_count(call->inputs); i++) output[i] = ((float *)call->inputs[0].data)[i] + *runs;
    *runs += 1;
    return 0;
}

static void *create_count(void) { return calloc(1, sizeof(float)); }

/* The environment is how a test sees this after the library has gone. */
static void destroy_count(void *state) {
    char text[16];
    snprintf(text, sizeof text, "%.0f", *(float *)state);
    setenv("DESTROYED_COUNT", text, 1);
    free(state);
}

/* Its input is two descriptors: it writes a byte to the first, then waits for one on the second. */
static int wait_for_pipe(softaclOpCall *call) {
    const float *pipes = call->inputs[0].data;
    char byte = 0;
    memset(call->outputs[0].data, 0, call->workspaceSize);
    return write((int)pipes[0], &byte, 1) == 1 && read((int)pipes[1], &byte, 1) == 1 ? 0 : fail(call, "no pipe");
}

const softaclOpLibrary *softaclGetOpLibrary(void) {
    static const softaclOp operators[] = {
        {"test", "Scale", same_shape, scale, NULL, NULL},
        {"test", "Count", same_shape, count, create_count, destroy_count},
        {"test", "Wait", same_shape, wait_for_pipe, NULL, NULL},
    };
    /* It uses nothing newer, so it stands for the libraries that were built for version 1. */
    static const softaclOpLibrary library = {1, operators, sizeof operators / sizeof *operators};
    return &library;
}
