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

/* Output 0 lies on the input that the node's one attribute names. */
static int in_place(softaclOpCall *call) {
    call->outputs[0] = call->inputs[0];
    call->outputs[1] = (softaclOpTensor){.dataType = ACL_UINT64};
    call->inPlaceInput = (int32_t)*(const int64_t *)call->attributes[0].values;
    return 0;
}

/* Adds the last element of input 1 to that of input 0, and leaves the others. Output 1 is the address of output 0. */
static int add_to_last(softaclOpCall *call) {
    size_t last = element_count(call->inputs) - 1;
    ((float *)call->outputs[0].data)[last] += ((const float *)call->inputs[1].data)[last];
    *(uint64_t *)call->outputs[1].data = (uintptr_t)call->outputs[0].data;
    return call->inputs[call->inPlaceInput].data != call->outputs[0].data;
}

const softaclOpLibrary *softaclGetOpLibrary(void) {
    static const softaclOp operators[] = {
        {"other", "Negate", same_shape, negate, NULL, NULL},
        {"other", "Address", one_word, address, NULL, NULL},
        {"other", "AddToLast", in_place, add_to_last, NULL, NULL},
        /* operators.c has this name too. */
        {"test", "Scale", same_shape, negate, NULL, NULL},
    };
    static const softaclOpLibrary library = {SOFTACL_OP_VERSION, operators, sizeof operators / sizeof *operators};
    return &library;
}
