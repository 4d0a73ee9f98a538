"""The ways in which ONNX files are written, and the ways in which they are broken."""

import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from harness import AtcError, Model, check_model, compile_model, make_model, node, random_array

X = random_array(2, 3)
WEIGHT = random_array(2, 3, seed=1)
OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12345\n"


@pytest.fixture
def refusal(tmp_path):
    def text_for(model):
        with pytest.raises(AtcError) as raised:
            compile_model(model, tmp_path / "out")
        return str(raised.value)

    return text_for


def adding():
    return make_model([node("Add", "x w", "y")], {"x": X}, constants={"w": WEIGHT})


def branch(*nodes):
    return helper.make_graph(nodes, "branch", [], [helper.make_empty_tensor_value_info(nodes[-1].output[0])])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"])
def test_tensors_in_typed_fields(dtype):
    x, weight = (random_array(5, dtype=dtype, seed=seed) for seed in range(2))
    model = make_model([node("Concat", "x w", "y", axis=0)], {"x": x}, constants={"w": weight})
    stored = model.graph.initializer[0]
    stored.CopyFrom(helper.make_tensor("w", stored.data_type, [5], weight, raw=False))
    assert not stored.raw_data
    check_model(model, {"x": x})


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initializers(indices):
    model = adding()
    model.graph.initializer.pop()
    values = numpy_helper.from_array(np.float32([4, 5]), "w")
    model.graph.sparse_initializer.append(
        helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [2, 3])
    )
    np.testing.assert_allclose(check_model(model, {"x": X})[0], X + [[0, 4, 0], [0, 0, 5]], rtol=1e-6)


def test_initializers_listed_as_inputs_are_constants():
    check_model(make_model([node("Add", "x w", "y")], {"w": WEIGHT, "x": X}, constants={"w": WEIGHT}), {"x": X})


def test_nodes_out_of_order():
    model = make_model([node("Neg", "x", "a"), node("Exp", "a", "b"), node("Add", "a b", "y")], {"x": X})
    model.graph.node.reverse()
    check_model(model, {"x": X})


def test_outputs_that_are_inputs_or_constants():
    model = make_model([node("Neg", "x", "y")], {"x": X}, outputs=["y", "x", "w"], constants={"w": WEIGHT})
    check_model(model, {"x": X})


def test_subgraphs_read_outer_values_at_any_depth():
    inner = node(
        "If", "second", "inner", then_branch=branch(node("Add", "a w", "p")), else_branch=branch(node("Neg", "x", "q"))
    )
    outer = node("If", "first", "y", then_branch=branch(inner), else_branch=branch(node("Mul", "a x", "r")))
    flag = np.array(True)
    model = make_model([node("Exp", "x", "a"), outer], {"x": X, "first": flag, "second": flag}, constants={"w": WEIGHT})
    cases = [(True, True), (True, False), (False, True)]
    check_model(model, *({"x": X, "first": np.array(a), "second": np.array(b)} for a, b in cases))


def test_local_functions_with_attributes_and_defaults(tmp_path):
    leaky = node("LeakyRelu", "v", "r")
    leaky.attribute.append(helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
    leaky.attribute[0].ref_attr_name = "slope"
    default = [helper.make_attribute("slope", 0.25)]
    inner = helper.make_function("local", "Leak", ["v"], ["r"], [leaky], OPSETS, attribute_protos=default)
    calls = [node("Leak", "v", "t", domain="local"), node("Leak", "t", "r", domain="local", slope=0.5)]
    outer = helper.make_function("local", "Twice", ["v"], ["r"], calls, OPSETS)
    model = make_model([node("Twice", "x", "y", domain="local", name="call")], {"x": X})
    model.functions.extend([outer, inner])
    with Model(compile_model(model, tmp_path / "out")) as loaded:
        assert loaded.names("Output") == ["call:0:y"]
        np.testing.assert_allclose(loaded.run(X)[0], np.where(X < 0, X / 8, X))


def save_with_external_data(folder, location):
    model = adding()
    stored = model.graph.initializer[0]
    onnx.external_data_helper.set_external_data(stored, location, offset=3, length=WEIGHT.nbytes)
    stored.ClearField("raw_data")
    (folder / "model/data").mkdir(parents=True)
    for path in ["model/data/w.bin", "outside.bin"]:
        (folder / path).write_bytes(b"pad" + WEIGHT.tobytes())
    (folder / "model/m.onnx").write_bytes(model.SerializeToString())
    return folder / "model/m.onnx"


def test_external_data(tmp_path):
    with Model(compile_model(save_with_external_data(tmp_path, "./data/w.bin"), tmp_path / "out")) as model:
        np.testing.assert_array_equal(model.run(X)[0], X + WEIGHT)


def test_external_data_in_a_download_cache(tmp_path):
    """Both the model and its data are links into one store."""
    stored = save_with_external_data(tmp_path, "w.bin")
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot/m.onnx").symlink_to(stored)
    (tmp_path / "snapshot/w.bin").symlink_to(stored.parent / "data/w.bin")
    with Model(compile_model(tmp_path / "snapshot/m.onnx", tmp_path / "out")) as model:
        np.testing.assert_array_equal(model.run(X)[0], X + WEIGHT)


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("../outside.bin", "inside the model's folder"),
        ("{folder}/outside.bin", "inside the model's folder"),
        ("link", "links outside"),
        ("missing.bin", "No such file"),
        ("pipe", "not a regular file"),
        ("short", "has 4 bytes"),
        ("pointer", "Git LFS pointer"),
    ],
)
def test_bad_external_data(location, cause, refusal, tmp_path):
    path = save_with_external_data(tmp_path, location.format(folder=tmp_path))
    (path.parent / "link").symlink_to("../outside.bin")
    (path.parent / "short").write_bytes(b"1234")
    (path.parent / "pointer").write_bytes(LFS_POINTER)
    os.mkfifo(path.parent / "pipe")
    assert cause in refusal(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "E16004"),
        (LFS_POINTER, "Git LFS pointer"),
        (b"<html>", "E10041"),
        (adding().SerializeToString()[:60], "E10041"),
    ],
)
def test_files_that_are_not_models(content, cause, refusal, tmp_path):
    (tmp_path / "m.onnx").write_bytes(content)
    assert cause in refusal(tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([node("Add", "x missing", "y")], "nothing defines 'missing'"),
        ([node("Add", "x y", "a"), node("Neg", "a", "y")], "cycle"),
        ([node("Neg", "x", "y"), node("Exp", "x", "y")], "'y' is defined twice"),
    ],
)
def test_bad_wiring(nodes, cause, refusal):
    model = adding()
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    assert cause in refusal(model)


@pytest.mark.parametrize(("dims", "cause"), [([7], "needs 28 bytes"), ([-2, -3], "negative"), ([2**40] * 2, "limit")])
def test_tensors_that_disagree_with_their_data(dims, cause, refusal):
    model = adding()
    model.graph.initializer[0].dims[:] = dims
    assert cause in refusal(model)


def test_every_unsupported_operator_is_named_with_its_nodes(refusal):
    nodes = [
        node("Odd", "x", "a", name="first", domain="mine"),
        node("Odd", "a", "b", name="second", domain="mine"),
        node("Rare", "b words", "y", name="third", domain="mine"),
    ]
    model = make_model(nodes, {"x": X})
    model.graph.initializer.append(helper.make_tensor("words", TensorProto.STRING, [1], [b"hi"]))
    lines = refusal(model).splitlines()[3:]
    assert lines[0].startswith("E16002: mine::Odd, in nodes 'first', 'second'")
    assert lines[1].startswith("E16002: mine::Rare, in node 'third'")
    assert lines[2].startswith("E10055: initializer 'words'")


@pytest.mark.parametrize(("opset", "attributes"), [(6, {"broadcast": 1, "axis": 0}), (999, {})])
def test_opsets_whose_meaning_is_not_implemented(opset, attributes, refusal):
    model = make_model([node("Add", "x x", "y", **attributes)], {"x": X}, opset=opset)
    assert f"opset {opset} is not supported" in refusal(model)


def test_a_model_needs_inputs_and_outputs(refusal):
    for field in ["input", "output"]:
        model = make_model([node("Neg", "w", "y")], {"x": X}, constants={"w": WEIGHT})
        model.graph.ClearField(field)
        assert "E16001" in refusal(model)


def test_nesting_is_limited(refusal):
    model = adding()
    graph = model.graph
    for _ in range(25):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch").g
        graph.name = "nested"
    assert "limit of 24" in refusal(model)


def test_a_function_that_calls_itself(refusal):
    model = adding()
    model.graph.node[0].CopyFrom(node("Again", "x", "y", domain="local"))
    model.functions.append(helper.make_function("local", "Again", ["x"], ["y"], model.graph.node, OPSETS))
    assert "limit of 24" in refusal(model)


def test_functions_that_multiply_are_limited(refusal):
    model = adding()
    model.graph.node[0].CopyFrom(node("F0", "x", "y", domain="local"))
    for level in range(20):
        calls = [node(f"F{level + 1}", "x", name, domain="local", doc_string="." * 100_000) for name in "abcy"]
        model.functions.append(helper.make_function("local", f"F{level}", ["x"], ["y"], calls, OPSETS))
    assert "expand past the limit" in refusal(model)


def test_a_huge_sparse_tensor_is_refused(refusal):
    model = adding()
    values, indices = numpy_helper.from_array(np.float32([1]), "s"), numpy_helper.from_array(np.int64([0]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2**40]))
    assert "expand past the limit" in refusal(model)


def test_a_long_name_is_not_repeated_without_end(refusal):
    model = adding()
    model.graph.node[0].name = "n" * 2**20
    model.graph.output.extend([model.graph.output[0]] * 4096)
    assert "expand past the limit" in refusal(model)


def test_external_data_is_not_repeated_without_end(refusal, tmp_path):
    with open(tmp_path / "hole.bin", "wb") as file:
        file.truncate(2**30)
    model = adding()
    for name in "abcd":
        tensor = model.graph.initializer.add(name=name, data_type=TensorProto.UINT8, dims=[2**30])
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="hole.bin")
    assert "expand past the limit" in refusal(model)


def test_names_need_not_be_utf8(tmp_path):
    one, other = "卷积".encode("gbk"), "池化".encode("gbk")
    nodes = [node("Neg", "IIII", "AAAA", name="NNNN"), node("Abs", "IIII", "BBBB"), node("Sub", "AAAA BBBB", "y")]
    image = make_model(nodes, {"IIII": ["n"]}).SerializeToString()
    for marker, name in [(b"AAAA", one), (b"BBBB", other), (b"NNNN", one), (b"IIII", b"\xff\xfe_x")]:
        image = image.replace(marker, name)
    (tmp_path / "m.onnx").write_bytes(image)
    om = compile_model(tmp_path / "m.onnx", tmp_path / "m", os.fsdecode(b"--input_shape=\xff\xfe_x:2"))
    with Model(om) as model:
        assert model.names("Input") == [r"\xFF\xFE_x"]
        assert model.run(np.float32([1, -2]))[0].tolist() == [-2, 0]


def test_the_indices_of_top_k_may_meet_int32(tmp_path):
    nodes = [
        helper.make_node("TopK", ["x", "k"], ["values", "indices"]),
        node("Squeeze", "indices", "best"),
        node("Add", "base best", "narrow"),
        node("Mul", "narrow k", "wide"),
        node("Greater", "best base", "is_past"),
    ]
    inputs = {"x": [3], "base": (np.int32, [1])}
    source = make_model(nodes, inputs, ["narrow", "wide", "is_past"], {"k": np.int64([1])})
    with Model(compile_model(source, tmp_path / "m")) as model:
        results = model.run(np.float32([1, 2, 3]), np.int32([10]))
    assert [(each.dtype, each.item()) for each in results] == [(np.int32, 12), (np.int64, 12), (np.bool_, False)]
