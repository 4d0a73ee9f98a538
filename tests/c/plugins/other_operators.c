/* A second library of custom operators on float32 tensors. */
#include <softacl/custom_op.h>

static size_t element_count(const softaclOpTensor *tensor) {
    size_t count = 1;
    for (uint32_t axis = 0; axis < tensor->rank; axis++) count *= (size_t)tensor->dims[axis];
    return count;
}

static int same_shape(softaclOpCall *call) {
    call->outputs[0] = call->inputs[0];
    return 0;
}

static int negate(softaclOpCall *call) {
    float *input = call->inputs[0].data, *output = call->outputs[0].data;
    for (size_t i = 0; i < element_count(call->inputs); i++) output[i] = -input[i];
    return 0;
}

static int one_word(softaclOpCall *call) {
    call->outputs[0] = (softaclOpTensor){.dataType = ACL_UINT64};
    return 0;
}

/* Gives the address of its input. */
static int address(softaclOpCall *call) {
    *(uint64_t *)call->outputs[0].data = (uintptr_t)call->inputs[0].data;
    return 0;
}

const softaclOpLibrary *softaclGetOpLibrary(void) {
    static const softaclOp operators[] = {
        {"other", "Negate", same_shape, negate, NULL, NULL},
        {"other", "Address", one_word, address, NULL, NULL},
        /* operators.c has this name too. */
        {"test", "Scale", same_shape, negate, NULL, NULL},
    };
    static const softaclOpLibrary library = {SOFTACL_OP_VERSION, operators, sizeof operators / sizeof *operators};
    return &library;
}
