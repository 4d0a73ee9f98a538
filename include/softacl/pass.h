/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_SOFTACL_PASS_H_
#define SOFTACL_SOFTACL_PASS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../acl/acl.h"

// Passes: rewrites of a model's graph, which the compiler runs. Operators have their ONNX names and meaning.
//
// In a graph, each input is a "Data" node, each constant a "Constant" node, and one "NetOutput" node reads the
// outputs. Pointers that a function hands out last as long as the graph or context that they came from.

// A library in $ASCEND_OPP_PATH/vendors/NAME/custom_fusion_passes/ defines this, and registers its passes in it.
#ifdef __cplusplus
extern "C"
#endif
__attribute__((visibility("default"))) aclError softaclRegisterPasses(void);

// A pattern's constants match only constants of equal value.
#define SOFTACL_MATCH_CONST_VALUES 1

// A pattern's nodes match only nodes that set the same values for the attributes that they set.
#define SOFTACL_MATCH_ATTRS 2

typedef enum softaclAttrKind {
  // The node has no such attribute.
  SOFTACL_ATTR_NONE = 0,
  SOFTACL_ATTR_INT = 1,
  SOFTACL_ATTR_FLOAT = 2,
  SOFTACL_ATTR_STRING = 3,
  SOFTACL_ATTR_TENSOR = 4,
  SOFTACL_ATTR_INTS = 5,
  SOFTACL_ATTR_FLOATS = 6,
  SOFTACL_ATTR_STRINGS = 7,
} softaclAttrKind;

typedef enum softaclPassStage {
  SOFTACL_PASS_BEFORE_INFER_SHAPE = 0,
  SOFTACL_PASS_AFTER_INFER_SHAPE = 1,
  SOFTACL_PASS_AFTER_BUILTIN_FUSION = 2,
  SOFTACL_PASS_AFTER_ORIGIN_GRAPH_OPTIMIZE = 3,
} softaclPassStage;

typedef enum softaclPassKind {
  // Needs `run`.
  SOFTACL_PASS_WHOLE_GRAPH = 0,
  // Needs `patterns` and `replacement`.
  SOFTACL_PASS_PATTERN = 1,
  // Needs `replacement` and operator types.
  SOFTACL_PASS_DECOMPOSE = 2,
} softaclPassKind;

typedef struct softaclGraph softaclGraph;

typedef struct softaclMatch softaclMatch;

typedef struct softaclPassContext softaclPassContext;

typedef struct softaclPassInstance softaclPassInstance;

// A node of one graph, or of a copy of it. 0 is no node.
typedef uint64_t softaclNode;

// One output of a node, that is, a tensor; or one input, where a function says so. With node 0, a left-out input.
typedef struct softaclNodeIo {
  softaclNode node;
  size_t index;
} softaclNodeIo;

// A type, and for a constant its dense, row-major elements.
typedef struct softaclGraphTensor {
  // An `aclDataType`; `ACL_DT_UNDEFINED` if nothing is known.
  int32_t dataType;
  // -1 if it is not known.
  int32_t rank;
  // -1 for an axis whose size is not fixed.
  const int64_t *dims;
  // NULL unless the tensor is a constant.
  const void *data;
  // The size of the data, in bytes.
  size_t size;
} softaclGraphTensor;

typedef struct softaclNodeInfo {
  const char *name;
  // Empty for ONNX's own operators.
  const char *domain;
  const char *opType;
  int64_t opset;
  // The values that an If, Loop or Scan captures count as its last inputs.
  size_t inputCount;
  size_t outputCount;
} softaclNodeInfo;

typedef struct softaclAttr {
  enum softaclAttrKind kind;
  // 1 for a single value.
  size_t count;
  // An array of `int64_t`, `float`, `const char *` or `softaclGraphTensor`.
  const void *values;
} softaclAttr;

// For a decompose pass: its one node, with that node's inputs and outputs.
typedef struct softaclMatchInfo {
  // It can only be read.
  const struct softaclGraph *graph;
  const char *patternName;
  // The operators, in the order in which the pattern's were added.
  const softaclNode *nodes;
  size_t nodeCount;
  const struct softaclNodeIo *inputs;
  size_t inputCount;
  const struct softaclNodeIo *outputs;
  size_t outputCount;
  const struct softaclNodeIo *captured;
  size_t capturedCount;
} softaclMatchInfo;

typedef struct softaclGraphInfo {
  const char *name;
  // The version of ONNX's operators that new nodes get unless they name another.
  int64_t opset;
  // Its inputs are the graph's outputs.
  softaclNode netOutput;
} softaclGraphInfo;

// Any result but `ACL_SUCCESS` stops the compile. The handles that a callback receives end when it returns.
typedef struct softaclPassCallbacks {
  // Required. Makes the object that the others receive, for one run on one model. NULL is a failure.
  void *(*create)(void *userData, struct softaclPassContext *context);
  // Required. Called exactly once for each object.
  void (*destroy)(void *object);
  // Called for the main graph, and then for each subgraph.
  aclError (*run)(void *object, struct softaclGraph *graph, struct softaclPassContext *context);
  // Calls `softaclPassAddPattern` for each pattern.
  aclError (*patterns)(void *object, struct softaclPassContext *context);
  // Optional. Sets `*accepted` to false to leave a match as it is.
  aclError (*meetRequirements)(void *object,
                               const struct softaclMatch *found,
                               struct softaclPassContext *context,
                               bool *accepted);
  // Creates a graph with the inputs and outputs of the match. The compiler destroys it, also after a failure.
  aclError (*replacement)(void *object,
                          const struct softaclMatch *found,
                          struct softaclPassContext *context,
                          struct softaclGraph **replacement);
} softaclPassCallbacks;

typedef struct softaclPassRegistration {
  // `sizeof(softaclPassRegistration)`, by which later releases tell which fields there are.
  size_t structSize;
  // Identifies the registration in calls. NULL stands for the name.
  const char *key;
  // Identifies the pass in switches, counts and messages.
  const char *name;
  enum softaclPassStage stage;
  enum softaclPassKind kind;
  // Each is "Type", in any domain, or "domain::Type".
  const char *const *opTypes;
  size_t opTypeCount;
  void *userData;
  struct softaclPassCallbacks callbacks;
} softaclPassRegistration;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// An empty graph, for a pattern or a replacement. `name` may be NULL, here and below.
aclError softaclGraphCreate(const char *name, struct softaclGraph **graph);

aclError softaclGraphCopy(const struct softaclGraph *graph, struct softaclGraph **copy);

aclError softaclGraphDestroy(struct softaclGraph *graph);

// Inputs are numbered in the order in which they are added.
aclError softaclGraphAddInput(struct softaclGraph *graph, const char *name, struct softaclNodeIo *tensor);

// Outputs are numbered in the order in which they are added.
aclError softaclGraphAddOutput(struct softaclGraph *graph, struct softaclNodeIo tensor);

// The elements are copied.
aclError softaclGraphAddConstant(struct softaclGraph *graph,
                                 const char *name,
                                 const struct softaclGraphTensor *value,
                                 struct softaclNodeIo *tensor);

// The name and the domain in `info` may be NULL. An opset of 0 stands for the model's.
aclError softaclGraphAddNode(struct softaclGraph *graph,
                             const struct softaclNodeInfo *info,
                             const struct softaclNodeIo *inputs,
                             softaclNode *node);

// The node's readers must be connected elsewhere before the pass returns. Nodes that no output depends
// on go by themselves.
aclError softaclGraphRemoveNode(struct softaclGraph *graph, softaclNode node);

// An operator's list of inputs grows as needed.
aclError softaclNodeSetInput(struct softaclGraph *graph, softaclNode node, size_t index, struct softaclNodeIo tensor);

// The kind `SOFTACL_ATTR_NONE` removes the attribute. A constant's elements are its attribute "value".
aclError softaclNodeSetAttr(struct softaclGraph *graph,
                            softaclNode node,
                            const char *name,
                            const struct softaclAttr *attr);

// Makes all readers of `from` read `to`, except for the node that makes `to`.
aclError softaclGraphRedirect(struct softaclGraph *graph, struct softaclNodeIo from, struct softaclNodeIo to);

// Puts a copy of `replacement` in the place of the nodes that compute `outputs` from `inputs` and constants.
aclError softaclGraphReplace(struct softaclGraph *graph,
                             const struct softaclNodeIo *inputs,
                             size_t inputCount,
                             const struct softaclNodeIo *outputs,
                             size_t outputCount,
                             const struct softaclGraph *replacement);

// States a tensor's type, for `softaclGraphInferShapes` to start from. The data in `desc` is not read.
aclError softaclGraphSetType(struct softaclGraph *graph,
                             struct softaclNodeIo tensor,
                             const struct softaclGraphTensor *desc);

// Types every tensor that follows from inputs of fixed shape. A pass needs this only to read its own new tensors.
aclError softaclGraphInferShapes(struct softaclGraph *graph);

aclError softaclMatchGetInfo(const struct softaclMatch *found, struct softaclMatchInfo *info);

// For the `patterns` callback. The graph is copied. `flags` combines `SOFTACL_MATCH_` values.
aclError softaclPassAddPattern(struct softaclPassContext *context,
                               const struct softaclGraph *pattern,
                               const struct softaclNodeIo *captured,
                               size_t capturedCount,
                               uint32_t flags);

// For a whole-graph pass: counts one fusion, and records that `after` do the work of `before`, which may be gone.
aclError softaclPassReportFuse(struct softaclPassContext *context,
                               struct softaclGraph *graph,
                               const softaclNode *before,
                               size_t beforeCount,
                               const softaclNode *after,
                               size_t afterCount);

aclError softaclPassGetName(const struct softaclPassContext *context, const char **name);

// Changes the name in this run's messages and counts.
aclError softaclPassSetName(struct softaclPassContext *context, const char *name);

aclError softaclPassGetErrorMessage(const struct softaclPassContext *context, const char **message);

// Says why the callback is about to fail. Without it, the user is shown the thread's recent error messages.
aclError softaclPassSetErrorMessage(struct softaclPassContext *context, const char *message);

// The value of one of atc's flags, such as "soc_version"; NULL if it is not set.
aclError softaclPassGetOption(const struct softaclPassContext *context, const char *name, const char **value);

aclError softaclGraphGetInfo(const struct softaclGraph *graph, struct softaclGraphInfo *info);

// The inputs in order, the constants, the operators in running order, new nodes, and NetOutput. Later edits leave
// the list as it is.
aclError softaclGraphGetNodes(const struct softaclGraph *graph, const softaclNode **nodes, size_t *count);

aclError softaclNodeGetInfo(const struct softaclGraph *graph, softaclNode node, struct softaclNodeInfo *info);

// The tensor that a node reads. Its node is 0 if the input is left out, or lies past the last.
aclError softaclNodeGetInput(const struct softaclGraph *graph,
                             softaclNode node,
                             size_t index,
                             struct softaclNodeIo *tensor);

aclError softaclNodeGetAttrNames(const struct softaclGraph *graph,
                                 softaclNode node,
                                 const char *const **names,
                                 size_t *count);

// An attribute that the node leaves at its default has the kind `SOFTACL_ATTR_NONE`.
aclError softaclNodeGetAttr(const struct softaclGraph *graph,
                            softaclNode node,
                            const char *name,
                            struct softaclAttr *attr);

// A tensor's type as far as it is known, and its elements if it is a constant.
aclError softaclGraphGetTensor(const struct softaclGraph *graph,
                               struct softaclNodeIo tensor,
                               struct softaclGraphTensor *result);

// The inputs that read a tensor.
aclError softaclGraphGetReaders(const struct softaclGraph *graph,
                                struct softaclNodeIo tensor,
                                const struct softaclNodeIo **readers,
                                size_t *count);

// Whether the nodes could become one without a cycle.
aclError softaclGraphCanFuse(const struct softaclGraph *graph, const softaclNode *nodes, size_t count, bool *result);

// The pass then runs in every compile of this process. The key and the name must both be new.
aclError softaclPassRegister(const struct softaclPassRegistration *registration);

// Refused while an instance of the pass is alive, or a compile is to run it.
aclError softaclPassUnregister(const char *key);

// Drops every registration but the built-in ones. Instances can still be run and destroyed.
aclError softaclPassClear(void);

// Creates a context for running a pass outside a compile, such as in a test.
aclError softaclPassCreateContext(struct softaclPassContext **context);

aclError softaclPassDestroyContext(struct softaclPassContext *context);

aclError softaclPassCreateInstance(const char *key, struct softaclPassInstance **instance);

aclError softaclPassDestroyInstance(struct softaclPassInstance *instance);

// Runs the pass on a graph of the caller's, whose nodes must then be looked up afresh. A failure leaves the graph as
// it was, and its message in the context.
aclError softaclPassRun(struct softaclPassInstance *instance,
                        struct softaclGraph *graph,
                        struct softaclPassContext *context);

// Runs `atc` in this process, for a host language whose passes `load` registers. It starts no Python, and returns
// the exit status.
int32_t softaclAtcMainWithPasses(int32_t argc,
                                 const char *const *argv,
                                 aclError (*load)(struct softaclPassContext *context));

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_SOFTACL_PASS_H_ */
