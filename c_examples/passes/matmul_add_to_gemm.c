// A pattern pass in C: MatMul followed by Add becomes one Gemm. After sourcing set_env.sh:
//
//   folder=$ASCEND_OPP_PATH/vendors/example/custom_fusion_passes && mkdir -p $folder
//   cc -shared -fPIC matmul_add_to_gemm.c -I$ASCEND_HOME_PATH/include -o $folder/libmatmul_add_to_gemm.so
#include <softacl/pass.h>

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        aclError status = (call);                                                                                      \
        if (status != ACL_SUCCESS) return status;                                                                      \
    } while (0)

enum { A, B, BIAS, INPUT_COUNT };

static aclError add_inputs(softaclGraph *graph, softaclNodeIo *inputs) {
    for (int index = 0; index < INPUT_COUNT; index++) TRY(softaclGraphAddInput(graph, NULL, &inputs[index]));
    return ACL_SUCCESS;
}

static aclError add_operator(softaclGraph *graph, const char *type, const softaclNodeIo *inputs, size_t count,
                             softaclNodeIo *result) {
    softaclNodeInfo info = {.opType = type, .inputCount = count, .outputCount = 1};
    result->index = 0;
    return softaclGraphAddNode(graph, &info, inputs, &result->node);
}

static aclError add_pattern(softaclGraph *graph, int product_side, softaclPassContext *context) {
    softaclNodeIo inputs[INPUT_COUNT], terms[2], sum;
    TRY(add_inputs(graph, inputs));
    TRY(add_operator(graph, "MatMul", inputs, 2, &terms[product_side]));
    terms[1 - product_side] = inputs[BIAS];
    TRY(add_operator(graph, "Add", terms, 2, &sum));
    TRY(softaclGraphAddOutput(graph, sum));
    return softaclPassAddPattern(context, graph, NULL, 0, 0);
}

static aclError patterns(void *object, softaclPassContext *context) {
    (void)object;
    aclError status = ACL_SUCCESS;
    for (int product_side = 0; product_side < 2 && status == ACL_SUCCESS; product_side++) {
        softaclGraph *graph;
        TRY(softaclGraphCreate("matmul_add", &graph));
        status = add_pattern(graph, product_side, context);
        softaclGraphDestroy(graph);
    }
    return status;
}

// Gemm takes matrices only, and a bias that does not make the product larger.
static aclError meet_requirements(void *object, const softaclMatch *match, softaclPassContext *context,
                                  bool *accepted) {
    (void)object, (void)context;
    softaclMatchInfo info;
    softaclGraphTensor types[INPUT_COUNT];
    TRY(softaclMatchGetInfo(match, &info));
    for (int index = 0; index < INPUT_COUNT; index++) {
        TRY(softaclGraphGetTensor(info.graph, info.inputs[index], &types[index]));
    }
    int rank = types[BIAS].rank;
    *accepted = types[A].rank == 2 && types[B].rank == 2 && rank >= 0 && rank <= 2;
    for (int axis = 0; *accepted && axis < rank; axis++) {
        int64_t size = types[BIAS].dims[axis];
        int64_t full = axis == rank - 1 ? types[B].dims[1] : types[A].dims[0];
        *accepted = size == 1 || (size >= 0 && size == full);
    }
    return ACL_SUCCESS;
}

static aclError replacement(void *object, const softaclMatch *match, softaclPassContext *context,
                            softaclGraph **graph) {
    (void)object, (void)match, (void)context;
    softaclNodeIo inputs[INPUT_COUNT], result;
    TRY(softaclGraphCreate("gemm", graph));
    TRY(add_inputs(*graph, inputs));
    TRY(add_operator(*graph, "Gemm", inputs, INPUT_COUNT, &result));
    return softaclGraphAddOutput(*graph, result);
}

// This pass keeps no state, so any pointer but NULL will do.
static void *create(void *user_data, softaclPassContext *context) {
    (void)user_data, (void)context;
    static char stateless;
    return &stateless;
}

static void destroy(void *object) { (void)object; }

aclError softaclRegisterPasses(void) {
    softaclPassRegistration registration = {
        .structSize = sizeof registration,
        .name = "MatMulAddToGemmInC",
        .stage = SOFTACL_PASS_AFTER_INFER_SHAPE,
        .kind = SOFTACL_PASS_PATTERN,
        .callbacks = {.create = create,
                      .destroy = destroy,
                      .patterns = patterns,
                      .meetRequirements = meet_requirements,
                      .replacement = replacement},
    };
    return softaclPassRegister(&registration);
}
