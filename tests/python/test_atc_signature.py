"""How atc's flags shape a model's inputs and outputs."""

import numpy as np
import onnx
import pytest

from harness import AtcError, Model, check_model, compile_model, make_model, node, random_array, size, softacl


@pytest.fixture
def load(tmp_path):
    return lambda model, *flags: Model(compile_model(model, tmp_path / "model", *flags))


def chain():
    nodes = [
        node("Constant", "", "two", value_float=2.0),
        node("Mul", "x two", "doubled", name="double"),
        node("Relu", "doubled", "positive"),
        node("ArgMax", "positive", "best:0", axis=1),
    ]
    return make_model(nodes, {"x": [2, 3]}, outputs=["positive", "best:0"])


def output_sizes(model):
    return [size("aclmdlGetOutputSizeByIndex", model.desc, index) for index in range(model.count("Output"))]


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ([], ["Relu_1:0:positive", "ArgMax_2:0:best:0"]),
        (["--out_nodes=best:0;positive;"], ["ArgMax_2:0:best:0", "Relu_1:0:positive"]),
        (["--out_nodes=Relu_1:0;double:0"], ["Relu_1:0", "double:0"]),
    ],
)
def test_output_names(load, flags, names):
    with load(chain(), *flags) as model:
        assert model.names("Output") == names


def test_out_nodes_cuts_off_what_is_unsupported(load):
    nodes = [node("Neg", "x", "negated", name="a/neg:1"), node("Odd", "negated", "y", domain="mine")]
    x = random_array(4)
    with load(make_model(nodes, {"x": x}), "--out_nodes=a/neg:1:0") as model:
        np.testing.assert_array_equal(model.run(x)[0], -x)


@pytest.mark.parametrize(
    ("flags", "dtypes"),
    [
        (["--output_type=FP16"], [np.float16, np.int64]),
        (["--output_type=UINT8"], [np.uint8, np.int64]),
        (["--out_nodes=Relu_1:0;ArgMax_2:0", "--output_type=ArgMax_2:0:INT32"], [np.float32, np.int32]),
    ],
)
def test_output_type(load, flags, dtypes):
    with load(chain(), *flags) as model:
        positive, best = model.run(np.array([[1, -2, 3], [5, 4, -1]], np.float32))
        assert output_sizes(model) == [positive.nbytes, best.nbytes]
    assert [positive.dtype, best.dtype] == dtypes
    assert (positive.tolist(), best.tolist()) == ([[2, 0, 6], [10, 8, 0]], [[2], [0]])


def test_fp16_inputs(load):
    x = random_array(2, 3, dtype=np.float16)
    with load(chain(), "--input_fp16_nodes=x") as model:
        assert (model.names("Input"), model.dtype("Input", 0)) == (["x"], np.float16)
        np.testing.assert_array_equal(model.run(x)[0], np.maximum(x.astype(np.float32) * 2, 0), strict=True)


def test_inputs_keep_graph_order_and_odd_names(load):
    names = ["onnx::Gather_0", "input:0", "7"]
    source = make_model([node("Sum", names, "y")], {name: ["n"] for name in names})
    with load(source, "--input_shape=7:;input:0:4;onnx::Gather_0:2,1") as model:
        assert model.names("Input") == names
        assert [model.dims("Input", index) for index in range(3)] == [[2, 1], [4], []]
        assert model.dims("Output", 0) == [2, 4]


def test_an_open_axis_must_be_settled(load):
    with pytest.raises(AtcError, match='E10001: .*--input_shape="x:-1,3"'):
        load(make_model([node("Relu", "x", "y")], {"x": ["batch", 3]}))


def test_the_largest_gear_describes_the_outputs(load):
    with load(chain(), "--input_shape=x:-1,-1", "--dynamic_dims=2,9;8,3;1,1", "--input_format=ND") as model:
        assert model.names("Input") == ["x", "ascend_mbatch_shape_data"]
        assert [model.dims("Input", 0), model.dims("Input", 1), model.dims("Output", 0)] == [[-1, -1], [2], [8, 3]]


@pytest.mark.parametrize(
    ("shape", "dims", "sizes"),
    [
        ("1~8,3", [[-1, 3], [-1, 1]], [96, 64]),
        ("-1,3", [[-1, 3], [-1, 1]], [0, 0]),
        ("1~8,-1", [[-1, -1], [-1, 1]], [0, 64]),
        ("2,1~5", [[2, -1], [2, 1]], [40, 16]),
    ],
)
def test_a_range_models_outputs(load, shape, dims, sizes):
    with load(chain(), f"--input_shape=x:{shape}") as model:
        assert [model.dims("Output", index) for index in range(2)] == dims
        assert output_sizes(model) == sizes


def test_an_axis_is_not_called_fixed_on_thin_evidence():
    """The output has a - b elements, which is 0 whenever both axes are tried at one size."""
    nodes = [node("Shape", "b", "start"), node("Slice", "a start end", "y")]
    source = make_model(nodes, {"a": [None], "b": [None]}, constants={"end": [2**31]})
    check_model(source, {"a": random_array(7), "b": random_array(2)}, ranged=True)


def test_a_shape_that_depends_on_data_makes_a_range_model(load, tmp_path):
    source = make_model([node("NonZero", "x", "y")], {"x": [4]})
    source.graph.output[0].CopyFrom(onnx.helper.make_empty_tensor_value_info("y"))
    with load(source) as model:
        assert (model.dims("Output", 0), output_sizes(model)) == ([1, -1], [32])
        assert model.run(np.array([0, 1, 0, 2], np.float32))[0].tolist() == [[1, 3]]
    assert "shapes    range" in softacl("info", tmp_path / "model.om").stdout


def test_a_tied_variable_lasts_across_runs(load):
    source = make_model([node("Add", "total x", "sum")], {"x": [2]}, constants={"total": np.float32([10, 20])})
    x = np.float32([1, 2])
    with load(source, "--variables=total", "--tie_outputs=sum=total") as model:
        assert model.names("Input") == ["x"]
        assert [model.run(x)[0].tolist() for _ in range(3)] == [[11, 22], [12, 24], [13, 26]]
