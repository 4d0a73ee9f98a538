"""The `ge` package: discovery, stages, matching, and reading and editing graphs."""

import random

import ml_dtypes
import numpy as np
import onnx
import pytest

from ge import GraphError, es, passes
from ge.graph import DataType, Graph, Tensor
from ge.passes import DecomposePass, FusionBasePass, PassStage, PatternFusionPass
from harness import make_model, node, random_array
from harness.passes import compile_with_passes, write_pass

X = {"x": random_array(3, 4)}
RELU = make_model([node("Identity", "x", "i"), node("Relu", "i", "y")], X)


def announcing(name, stage="BEFORE_INFER_SHAPE", shown="''"):
    return f"""
@register_fusion_pass(name="{name}", stage=PassStage.{stage})
class Pass(FusionBasePass):
    def run(self, graph, context):
        print("ran", context.get_pass_name(), {shown})
"""


def announced(compiled):
    return [line[4:].strip() for line in compiled.printed.splitlines() if line.startswith("ran ")]


def test_discovery(tmp_path):
    write_pass(tmp_path, "import b, _helper" + announcing("A"), "passes/a.py")
    write_pass(tmp_path, announcing("B"), "passes/b.py")
    write_pass(tmp_path, "", "passes/_helper.py")
    write_pass(tmp_path, announcing("Hidden"), "passes/_hidden.py")
    write_pass(tmp_path, announcing("NotAPackage"), "passes/plain/c.py")
    write_pass(tmp_path, "from . import inner", "passes/package/__init__.py")
    write_pass(tmp_path, announcing("Package"), "passes/package/inner.py")
    write_pass(tmp_path, announcing("SameStem"), "other folder/a.py")
    write_pass(tmp_path, announcing("Standard", shown="'numpy' in __import__('sys').modules"), "passes/os.py")
    compiled = compile_with_passes(tmp_path, RELU, "passes::other folder/a.py:passes/b.py:", PYTHONPATH="")
    assert announced(compiled) == ["A", "B", "Package", "SameStem", "Standard False"]
    assert not list(tmp_path.rglob("__pycache__"))


def test_stages_names_and_switches_set_the_order(tmp_path):
    size = "len(graph.get_all_nodes())"
    code = announcing("A", "AFTER_ORIGIN_GRAPH_OPTIMIZE", "context.get_option_value('soc_version')")
    code += announcing("B", "AFTER_BUILTIN_FUSION_PASS", size) + announcing("C", "AFTER_INFER_SHAPE", size)
    code += announcing("E", shown="context.get_option_value('log')") + announcing("D") + announcing("Off")
    compiled = compile_with_passes(tmp_path, RELU, write_pass(tmp_path, code), "--optimization_switch=Off:off")
    assert announced(compiled) == ["D", "E None", "C 4", "B 3", "A Ascend910B1"]
    assert compiled.counts("D") == (0, 0)


@pytest.mark.parametrize(
    ("flags", "shape"),
    [
        (["--input_shape=x:5,4"], "[5, 4]"),
        (["--input_shape=x:-1,4"], "[-1, 4]"),
        (["--input_shape=x:3,-1", "--dynamic_dims=2;4"], "[3, -1]"),
    ],
)
def test_shapes_follow_the_flags_and_not_the_source(tmp_path, flags, shape):
    code = announcing("A", "AFTER_INFER_SHAPE", "graph.outputs[0].desc.shape")
    assert announced(compile_with_passes(tmp_path, RELU, write_pass(tmp_path, code), *flags)) == [f"A {shape}"]


def pattern_pass(expression, config="", requirement="True"):
    """Replaces the pattern by a copy of itself."""
    return f"""
def build(i):
    return {expression}
@register_fusion_pass(name="Mine", stage=PassStage.BEFORE_INFER_SHAPE, kind="pattern_fusion")
class Pass(PatternFusionPass):
    matcher_config = PatternMatcherConfigBuilder(){config}.build()
    @pattern
    def sought(self, inputs):
        return build(inputs)
    def meet_requirements(self, match, context):
        return {requirement}
    def replacement(self, match):
        return build(GraphBuilder().create_inputs_like(match))
"""


SCALED = [node("Mul", "x two", "a"), node("Mul", "a three", "b"), node("Mul", "b x", "y")]
LEAKY = [node("LeakyRelu", "x", "a", alpha=0.5), node("LeakyRelu", "a", "b", alpha=0.1), node("LeakyRelu", "b", "y")]
SIBLINGS = [node("Neg", "x", "a"), node("Abs", "x", "b"), node("Abs", "x", "c"), node("Sum", "a b c", "y")]
DEPENDENT = [node("Neg", "x", "a"), node("Abs", "a", "b"), node("Mul", "x b", "y")]
PAIR = "[-i[0], es.Abs(i[0])]"


@pytest.mark.parametrize(
    ("nodes", "code", "counts"),
    [
        (SCALED, pattern_pass("i[0] * 2.0", requirement="False"), (2, 0)),
        (SCALED, pattern_pass("i[0] * 2.0", ".enable_const_value_match()"), (1, 1)),
        (SCALED, pattern_pass("i[0] * i[0]"), (0, 0)),
        (LEAKY, pattern_pass("es.LeakyRelu(i[0], alpha=0.5)", requirement="False"), (3, 0)),
        (LEAKY, pattern_pass("es.LeakyRelu(i[0], alpha=0.5)", ".enable_ir_attr_match()"), (1, 1)),
        (SIBLINGS, pattern_pass(PAIR), (1, 1)),
        (SIBLINGS, pattern_pass(PAIR, requirement="match.get_captured_tensor(2).readers[0][1] == 2"), (2, 1)),
        (DEPENDENT, pattern_pass("[-i[0], i[0] * i[1]]"), (1, 0)),
        ([node("Neg", "x", "a"), node("Add", "a a", "y")], pattern_pass("-i[0] + i[1]"), (0, 0)),
    ],
    ids=range(9),
)
def test_matching(tmp_path, nodes, code, counts):
    model = make_model(nodes, X, constants={"two": np.float32(2), "three": np.float32(3)})
    compiled = compile_with_passes(tmp_path, model, write_pass(tmp_path, code))
    assert compiled.counts("Mine") == counts
    compiled.check(X)


@pytest.mark.parametrize("seed", range(4))
def test_replacements_keep_the_results_of_random_graphs(tmp_path, seed):
    """Patterns with two outputs meet every kind of dependency between them, and must never close a cycle."""
    draw = random.Random(seed)
    names, nodes = ["x"], []
    for index in range(150):
        op_type = draw.choice(["Sin", "Cos", "Max", "Min"])
        operands = [draw.choice(names[-6:]) for _ in range(2 if op_type[0] == "M" else 1)]
        nodes.append(node(op_type, operands, f"v{index}"))
        names.append(f"v{index}")
    expressions = [
        "[es.Sin(i[0]), es.Max(i[0], i[1])]",
        "[es.Min(i[0], i[1]), es.Max(i[2], i[1])]",
        "es.Cos(es.Sin(i[0]))",
    ]
    for index, expression in enumerate(expressions):
        write_pass(tmp_path, pattern_pass(expression).replace("Mine", f"P{index}"), f"passes/p{index}.py")
    compiled = compile_with_passes(tmp_path, make_model(nodes, X, names[1::3]), "passes", "--verify_passes")
    assert compiled.counts("P0")[1] > 0
    compiled.check(X)


def test_a_region_is_rewritten_and_a_constant_is_written(tmp_path):
    code = """
@register_fusion_pass(name="Mine", stage=PassStage.AFTER_BUILTIN_FUSION_PASS)
class Pass(FusionBasePass):
    def run(self, graph, context):
        first, middle, last = (graph.find_node_by_name(name) for name in ("first", "middle", "last"))
        assert can_fuse([first, middle]) and not can_fuse([first, last])
        weights = last.input(1)
        weights.node.set_attr("value", weights.constant.numpy() * 6)
        boundary = SubgraphBoundary()
        boundary.add_input(0, SubgraphInput([(first, 0)]))
        boundary.add_output(0, SubgraphOutput(middle, 0))
        builder = GraphBuilder()
        result = builder.create_input() * es.Neg(builder.create_const_float(-1))
        replacement = builder.build_and_reset(result)
        infer_shape(replacement, boundary)
        assert result.desc == TensorDesc([3, 4], DataType.DT_FLOAT)
        SubgraphRewriter.replace(boundary, replacement)
        context.set_pass_name("Renamed")
"""
    nodes = [node("Mul", "x two", "a", name="first"), node("Mul", "a three", "b", name="middle")]
    constants = {"two": np.float32(2), "three": np.float32(3), "w": random_array(4, 2)}
    model = make_model([*nodes, node("MatMul", "b w", "y", name="last")], X, constants=constants)
    compiled = compile_with_passes(tmp_path, model, write_pass(tmp_path, code), "--verify_passes")
    assert (compiled.operators(), compiled.counts("Renamed")) == (["Mul", "MatMul"], (1, 1))
    compiled.check(X)


def test_a_dump_is_valid_onnx_whatever_the_outputs_are(tmp_path):
    nodes = [node("Shape", "x", "shape"), node("Neg", "x", "y"), node("ConstantOfShape", "shape", "z")]
    model = make_model(nodes, X, ["y", "shape", "z"])
    model.graph.output.extend([model.graph.input[0], model.graph.output[0]])
    compiled = compile_with_passes(tmp_path, model)
    onnx.checker.check_model(compiled.final(), full_check=True)
    compiled.check(X)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16, np.float64, np.int8, np.uint64, bool])
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 2)])
def test_constants_cross_as_arrays(dtype, shape):
    array = random_array(*shape, dtype=dtype).T
    constant = Graph().add_constant(array).constant
    np.testing.assert_array_equal(constant.numpy(), array, strict=True)
    assert constant.data == array.ravel().tolist()
    assert Tensor(constant.data, constant.get_data_type(), array.shape).data == constant.data


def test_a_number_takes_the_type_of_the_tensor_beside_it():
    x = es.GraphBuilder().create_input(data_type=DataType.DT_FLOAT16)
    tensors = [x, es.Relu(x), es.Where(es.Less(x, 0), x, x), es.Shape(x), es.Cast(x, to=DataType.DT_INT32)]
    types = [(tensor * 2).node.get_input_desc(1).data_type.name for tensor in tensors]
    assert types == ["DT_FLOAT16"] * 3 + ["DT_INT64", "DT_INT32"]
    assert tensors[-1].node.get_attr("to") == onnx.TensorProto.INT32


@pytest.mark.parametrize("operator", ["GreaterOrEqual", "LessOrEqual", "Sum", "Mean", "Mod"])
def test_a_number_keeps_its_type_only_beside_an_untyped_tensor(operator):
    untyped = es.GraphBuilder().create_input()
    results = [getattr(es, operator)(tensor, 1) for tensor in (es.Cast(untyped, to=DataType.DT_FLOAT), untyped)]
    assert [each.node.get_input_desc(1).data_type.name for each in results] == ["DT_FLOAT", "DT_INT64"]


def test_the_vendors_accessors_read_and_rewire_a_graph():
    builder = es.GraphBuilder()
    x, y = builder.create_inputs(2)
    leaky = es.LeakyRelu(x, alpha=0.5)
    builder.set_graph_output(es.Add(leaky, x), 0)
    graph = builder.build_and_reset()
    add = graph.outputs[0].node
    assert (add.get_inputs_size(), add.get_outputs_size()) == (2, 1)
    assert (leaky.node.has_attr("alpha"), add.has_attr("alpha")) == (True, False)
    assert leaky.node.get_out_data_nodes_and_port_indexes(0) == [(add, 0)]
    graph.add_data_edge(y.node, 0, add, 1)
    assert add.get_in_data_nodes_and_port_indexes(1) == (y.node, 0)


def test_attributes_keep_their_kind():
    values = {"i": -3, "f": 0.5, "s": "é", "ints": [1, 2], "floats": [1.5, 2.0], "strings": ["a", "b"], "empty": []}
    made = es.Custom(Graph().add_input(), domain="my", table=np.eye(2, dtype=np.int32), gone=None, **values).node
    table = made.get_attr("table")
    assert (table.get_data_type(), table.get_shape(), table.data) == (DataType.DT_INT32, [2, 2], [1, 0, 0, 1])
    made.set_attr("table", None)
    assert repr(made.attrs) == repr(dict(sorted(values.items())))
    with pytest.raises(TypeError, match="attribute 'bad'"):
        made.set_attr("bad", [1, "a"])
    with pytest.raises(GraphError, match="belongs to another graph"):
        made.set_input(0, Graph().add_input())


def test_registration_is_checked():
    class Whole(FusionBasePass):
        def run(self, graph, context): ...

    class Split(DecomposePass):
        def replacement(self, node): ...

    stage = PassStage.AFTER_INFER_SHAPE
    try:
        assert passes.register_fusion_pass(name="Taken", stage=stage)(Whole) is Whole
        for name in ("Taken", "ConstantFolding", ""):
            with pytest.raises(ValueError, match="name|registered already"):
                passes.register_decompose_pass(name=name, stage=stage, op_types=["Relu"])(Split)
        with pytest.raises(ValueError, match="op_types"):
            passes.register_decompose_pass(name="New", stage=stage, op_types=[])
        with pytest.raises(TypeError, match="base class"):
            passes.register_decompose_pass(name="New", stage=stage, op_types=["Relu"])(Whole)
        with pytest.raises(TypeError, match="must derive"):
            passes.register_fusion_pass(name="New", stage=stage)(dict)
        with pytest.raises(TypeError, match="must define replacement"):
            passes.register_fusion_pass(name="New", stage=stage)(PatternFusionPass)
        assert [(each.name, each.kind) for each in passes.get_registered_passes()] == [("Taken", "fusion_base")]
    finally:
        passes.clear_registered_passes()
    assert passes.get_registered_passes() == []


@pytest.mark.parametrize("domain", ["ai.onnx", "ai.onnx.ml", "ai.onnx.contrib", "com.example"])
def test_a_decompose_pass_finds_its_type_in_the_named_domain_alone(tmp_path, domain):
    nodes = [node("Abs", "x", "a", domain=domain), node("Abs", "a", "y")]
    model = make_model([node("Abs", "x", "y")], X)
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    if domain != "ai.onnx":
        model.opset_import.append(onnx.helper.make_opsetid(domain, 1))
    code = f"""
        @register_decompose_pass(name="Lower", stage=PassStage.BEFORE_INFER_SHAPE, op_types=["{domain}::Abs"])
        class Lower(DecomposePass):
            def replacement(self, node):
                return es.Neg(GraphBuilder().create_input())
    """
    compiled = compile_with_passes(tmp_path, model, write_pass(tmp_path, code))
    assert compiled.operators() == ["Neg", "Neg" if domain == "ai.onnx" else "Abs"]


def test_subclasses_are_checked_as_they_are_defined():
    for base in (PatternFusionPass, DecomposePass):
        with pytest.raises(TypeError, match="must not define run"):
            type("Bad", (base,), {"run": lambda *_: None})
    with pytest.raises(TypeError, match="both patterns and @pattern"):
        type("Bad", (PatternFusionPass,), {"patterns": lambda _: [], "one": passes.pattern(lambda *_: None)})
