/* The registry's refusals, the lifetime of instances, and handles that outlive their callback. */
#include "check.h"

#include <softacl/pass.h>
#include <stdatomic.h>

#define REFUSED(call) EXPECT(call, ACL_ERROR_INVALID_PARAM)

static atomic_int created, destroyed;
static softaclGraph *kept_graph;
static const softaclMatch *kept_match;
static softaclPassContext *kept_context;

static void *create(void *fails, softaclPassContext *context) {
    (void)context;
    if (fails) return NULL;
    created++;
    return malloc(1);
}

static void destroy(void *object) {
    destroyed++;
    free(object);
}

static aclError run(void *object, softaclGraph *graph, softaclPassContext *context) {
    (void)object;
    kept_graph = graph;
    kept_context = context;
    REFUSED(softaclGraphDestroy(graph));
    REFUSED(softaclPassDestroyContext(context));
    REFUSED(softaclPassAddPattern(context, graph, NULL, 0, 0));
    return ACL_SUCCESS;
}

static softaclGraph *unary_graph(const char *type) {
    softaclGraph *graph;
    softaclNodeIo input, output = {0, 0};
    softaclNodeInfo info = {.opType = type, .inputCount = 1, .outputCount = 1};
    OK(softaclGraphCreate(NULL, &graph));
    OK(softaclGraphAddInput(graph, "x", &input));
    OK(softaclGraphAddNode(graph, &info, &input, &output.node));
    OK(softaclGraphAddOutput(graph, output));
    return graph;
}

static bool ends_with(const softaclGraph *graph, const char *type) {
    softaclGraphInfo whole;
    softaclNodeIo output;
    softaclNodeInfo info;
    OK(softaclGraphGetInfo(graph, &whole));
    OK(softaclNodeGetInput(graph, whole.netOutput, 0, &output));
    OK(softaclNodeGetInfo(graph, output.node, &info));
    return strcmp(info.opType, type) == 0;
}

/* Turns Neg into Abs, and has no answer for anything else. */
static aclError replacement(void *object, const softaclMatch *match, softaclPassContext *context,
                            softaclGraph **graph) {
    (void)object, (void)context;
    softaclMatchInfo info;
    kept_match = match;
    OK(softaclMatchGetInfo(match, &info));
    *graph = ends_with(info.graph, "Neg") ? unary_graph("Abs") : NULL;
    return ACL_SUCCESS;
}

static softaclPassRegistration named(const char *key, const char *name) {
    return (softaclPassRegistration){.structSize = sizeof(softaclPassRegistration),
                                     .key = key,
                                     .name = name,
                                     .callbacks = {.create = create, .destroy = destroy, .run = run}};
}

static void refusals_leave_nothing_behind(void) {
    softaclPassRegistration taken = named("taken", "Taken"), bad[10];
    OK(softaclPassRegister(&taken));
    for (size_t index = 0; index < COUNT(bad); index++) bad[index] = named("key", "Name");
    bad[0].key = "taken";
    bad[1].name = "Taken";
    bad[2].kind = (softaclPassKind)7;
    bad[3].stage = (softaclPassStage)7;
    bad[4].callbacks.create = NULL;
    bad[5].callbacks.destroy = NULL;
    bad[6].callbacks.run = NULL;
    bad[7].structSize = 8;
    bad[8].kind = SOFTACL_PASS_PATTERN;
    bad[9].kind = SOFTACL_PASS_DECOMPOSE;
    bad[8].callbacks.replacement = bad[9].callbacks.replacement = replacement;
    for (size_t index = 0; index < COUNT(bad); index++) REFUSED(softaclPassRegister(&bad[index]));
    REFUSED(softaclPassUnregister("key"));
    REFUSED(softaclPassUnregister("ConstantFolding"));
    softaclPassRegistration good = named("key", "Name");
    OK(softaclPassRegister(&good));
    OK(softaclPassClear());
}

static void *churn(void *key) {
    for (int round = 0; round < 200; round++) {
        softaclPassInstance *instance;
        OK(softaclPassCreateInstance(key, &instance));
        REFUSED(softaclPassUnregister(key));
        OK(softaclPassDestroyInstance(instance));
        REFUSED(softaclPassDestroyInstance(instance));
    }
    return NULL;
}

static void instances_pin_their_registration(void) {
    softaclPassRegistration registration = named(NULL, "Pinned");
    OK(softaclPassRegister(&registration));
    pthread_t threads[4];
    for (size_t index = 0; index < COUNT(threads); index++) threads[index] = start_thread(churn, "Pinned");
    for (size_t index = 0; index < COUNT(threads); index++) OK(pthread_join(threads[index], NULL));
    EXPECT(created, 800);
    EXPECT(destroyed, 800);
    OK(softaclPassUnregister("Pinned"));

    softaclPassInstance *instance;
    registration.userData = "fail";
    OK(softaclPassRegister(&registration));
    REFUSED(softaclPassCreateInstance("Pinned", &instance));
    OK(softaclPassUnregister("Pinned"));
    EXPECT(destroyed, 800);
}

static void instances_outlive_a_clear(softaclPassContext *context) {
    softaclPassRegistration registration = named(NULL, "Cleared");
    softaclPassInstance *instance, *other;
    softaclGraph *graph = unary_graph("Neg");
    OK(softaclPassRegister(&registration));
    OK(softaclPassCreateInstance("Cleared", &instance));
    OK(softaclPassClear());
    REFUSED(softaclPassCreateInstance("Cleared", &other));
    OK(softaclPassRun(instance, graph, context));
    OK(softaclPassDestroyInstance(instance));

    softaclGraphInfo info;
    const char *message;
    REFUSED(softaclGraphGetInfo(kept_graph, &info));
    REFUSED(softaclPassSetName(kept_context, "late"));
    REFUSED(softaclPassRun(instance, graph, context));
    OK(softaclPassGetErrorMessage(context, &message));
    CHECK(strstr(message, "has been destroyed"));
    OK(softaclGraphDestroy(graph));
}

static void a_null_replacement_fails_and_changes_nothing(softaclPassContext *context) {
    const char *types[] = {"Neg", "Abs"}, *message;
    softaclPassRegistration registration = named(NULL, "NegToAbs");
    registration.kind = SOFTACL_PASS_DECOMPOSE;
    registration.opTypes = types;
    registration.opTypeCount = COUNT(types);
    registration.callbacks.replacement = replacement;
    softaclPassInstance *instance;
    softaclGraph *graph = unary_graph("Neg");
    OK(softaclPassRegister(&registration));
    OK(softaclPassCreateInstance("NegToAbs", &instance));
    OK(softaclPassRun(instance, graph, context));
    CHECK(ends_with(graph, "Abs"));

    softaclMatchInfo info;
    REFUSED(softaclMatchGetInfo(kept_match, &info));
    EXPECT(softaclPassRun(instance, graph, context), ACL_ERROR_GE_FAILURE);
    OK(softaclPassGetErrorMessage(context, &message));
    CHECK(strstr(message, "no replacement graph"));
    CHECK(ends_with(graph, "Abs"));
    OK(softaclPassDestroyInstance(instance));
    OK(softaclGraphDestroy(graph));
}

int main(void) {
    softaclPassContext *context;
    OK(softaclPassCreateContext(&context));
    refusals_leave_nothing_behind();
    instances_pin_their_registration();
    instances_outlive_a_clear(context);
    a_null_replacement_fails_and_changes_nothing(context);
    OK(softaclPassDestroyContext(context));
    EXPECT(destroyed, created);
    return 0;
}
