"""Each example changes the graph as it says, and keeps the results."""

import numpy as np
import onnx
import pytest

from harness import AtcError, assert_close, make_model, node, random_array
from harness.passes import C_EXAMPLES, EXAMPLES, build_native_pass, compile_with_passes


def dense_layers():
    """Two products that fuse; then one of rank 3, one whose bias is larger than it, and one that is read twice."""
    nodes = [
        node("MatMul", "x w", "p1"),
        node("Add", "p1 bias", "a1"),
        node("MatMul", "a1 w", "p2"),
        node("Add", "bias p2", "a2"),
        node("MatMul", "cube w", "p3"),
        node("Add", "p3 bias", "a3"),
        node("MatMul", "row w", "p4"),
        node("Add", "p4 tall", "a4"),
        node("MatMul", "a2 w", "p5"),
        node("Add", "p5 bias", "a5"),
    ]
    inputs = {"x": random_array(3, 4), "cube": random_array(2, 3, 4), "row": random_array(1, 4)}
    constants = {"w": random_array(4, 4), "bias": random_array(4), "tall": random_array(5, 4)}
    return make_model(nodes, inputs, ["a3", "a4", "a5", "p5"], constants), inputs


@pytest.mark.parametrize("language", ["python", "c"])
def test_matmul_and_add_become_gemm(tmp_path, language):
    model, inputs = dense_layers()
    if language == "c":
        build_native_pass(C_EXAMPLES / "matmul_add_to_gemm.c", tmp_path / "opp")
    passes = EXAMPLES / "matmul_add_to_gemm.py" if language == "python" else ""
    compiled = compile_with_passes(tmp_path, model, passes, "--verify_passes", ASCEND_OPP_PATH=str(tmp_path / "opp"))
    assert compiled.operators() == ["Gemm", "Gemm", *["MatMul", "Add"] * 3]
    assert compiled.counts("MatMulAddToGemm" if language == "python" else "MatMulAddToGemmInC") == (4, 2)
    assert "Warning" not in compiled.printed
    compiled.check(inputs)


@pytest.mark.parametrize("flags", [["--input_shape=x:-1,4"], ["--input_shape=x:1~8,4"]])
def test_gemm_is_fused_in_a_range_model(tmp_path, flags):
    nodes = [node("MatMul", "x w", "p"), node("Add", "p bias", "y")]
    model = make_model(nodes, {"x": ["n", 4]}, constants={"w": random_array(4, 5), "bias": random_array(5)})
    compiled = compile_with_passes(tmp_path, model, EXAMPLES, "--verify_passes", *flags)
    assert compiled.operators() == ["Gemm"]
    for rows in (1, 7):
        compiled.check({"x": random_array(rows, 4)})


@pytest.mark.parametrize(("opset", "operands"), [(11, "x w"), (13, "x w bias"), (18, "x w bias")])
def test_a_grouped_convolution_is_split(tmp_path, opset, operands):
    nodes = [node("Conv", operands, "c", group=3, pads=[1, 0, 1, 0], strides=[2, 1]), node("Conv", "c plain", "y")]
    constants = {"w": random_array(9, 2, 3, 3), "bias": random_array(9), "plain": random_array(2, 9, 1, 1)}
    inputs = {"x": random_array(2, 6, 8, 8)}
    model = make_model(nodes, inputs, constants=constants, opset=opset)
    compiled = compile_with_passes(tmp_path, model, EXAMPLES / "split_grouped_conv.py", "--verify_passes")
    assert compiled.operators() == ["Split", "Conv", "Conv", "Conv", "Concat", "Conv"]
    assert all(each.name != "group" for conv in compiled.final().graph.node for each in conv.attribute)
    assert compiled.counts("SplitGroupedConv") == (2, 1)
    compiled.check(inputs)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_an_unknown_operator_is_replaced(tmp_path, dtype):
    nodes = [
        node("ScaledSwish", "x", "s", domain="com.example", beta=1.5),
        node("ScaledSwish", "s", "y", domain="com.example"),
    ]
    x = random_array(2, 5, dtype=dtype)
    model = make_model(nodes, {"x": x})
    with pytest.raises(AtcError, match="E16002: com.example::ScaledSwish"):
        compile_with_passes(tmp_path, model, EXAMPLES / "relu_before_concat.py")
    compiled = compile_with_passes(tmp_path, model, EXAMPLES / "expand_scaled_swish.py", "--verify_passes")
    assert compiled.operators() == ["Mul", "Sigmoid", "Mul"] * 2
    assert "pass 'ExpandScaledSwish' is not verified" in compiled.printed
    inner = x / (1 + np.exp(-1.5 * x))
    assert_close(compiled.run({"x": x}), [inner / (1 + np.exp(-inner))])


def test_relu_moves_ahead_of_concat(tmp_path):
    nodes = [
        node("Concat", "a b", "c", axis=1),
        node("Relu", "c", "y"),
        node("Concat", "b a", "shared", axis=1),
        node("Relu", "shared", "z"),
    ]
    inputs = {"a": random_array(2, 3), "b": random_array(2, 4)}
    model = make_model(nodes, inputs, ["y", "z", "shared"])
    compiled = compile_with_passes(tmp_path, model, EXAMPLES / "relu_before_concat.py", "--verify_passes")
    assert compiled.operators() == ["Relu", "Relu", "Concat", "Concat", "Relu"]
    assert compiled.counts("ReluBeforeConcat") == (1, 1)
    compiled.check(inputs)
    for dump in compiled.dumps():
        onnx.checker.check_model(dump, full_check=True)


def test_passes_reach_subgraphs(tmp_path):
    def branch(name, nodes):
        return onnx.helper.make_graph(nodes, name, [], [onnx.helper.make_tensor_value_info(name, 1, [3, 4])])

    fused = branch("t", [node("MatMul", "x w", "p"), node("Add", "p bias", "t")])
    nodes = [node("If", "flag", "y", then_branch=fused, else_branch=branch("e", [node("Neg", "x", "e")]))]
    inputs = {"x": random_array(3, 4), "flag": np.array([True])}
    model = make_model(nodes, inputs, constants={"w": random_array(4, 4), "bias": random_array(4)})
    compiled = compile_with_passes(tmp_path, model, EXAMPLES, "--verify_passes")
    branches = {
        each.name: [inner.op_type for inner in each.g.node] for each in compiled.final().graph.node[0].attribute
    }
    assert branches == {"then_branch": ["Gemm"], "else_branch": ["Neg"]}
    compiled.check(inputs)
    compiled.check({**inputs, "flag": np.array([False])})
