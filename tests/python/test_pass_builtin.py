"""The compiler's own passes fire, decline and keep the results; switches turn them off."""

import numpy as np
import pytest

from harness import AtcError, make_model, node, random_array
from harness.passes import compile_with_passes

X = {"x": random_array(2, 3, 6, 6)}
CONSTANTS = {
    "w": random_array(4, 3, 3, 3),
    "bias": random_array(4),
    **{name: random_array(4, seed=seed + 1) for seed, name in enumerate(["scale", "shift", "mean"])},
    "variance": np.abs(random_array(4, seed=9)) + 0.1,
    "spatial": np.array([0, 0, 1, 2, 0, 0, 3, 0]),
    "batch": np.array([1, 0, 1, 1, 0, 0, 1, 1]),
    "crop": np.array([0, 0, -1, 0, 0, 0, 1, 0]),
    "zero": np.float32(0),
    "one": np.float32(1),
    "no": np.array(False),
    "yes": np.array(True),
}
CONV, NEG = node("Conv", "x w bias", "c"), node("Neg", "t", "y")
NORM = node("BatchNormalization", "c scale shift mean variance", "y", epsilon=0.01)
PADDED = node("Conv", "p w", "y", pads=[1, 0, 0, 1], strides=[2, 1])


def compile_nodes(folder, nodes, outputs=None, *flags, opset=17, inputs=X):
    constants = {name: value for name, value in CONSTANTS.items() if name not in inputs}
    model = make_model(nodes, inputs, outputs, constants, opset)
    return compile_with_passes(folder, model, "", "--optimization_switch=Unknown:off", *flags)


FIRING = [
    ("ConstantFolding", [node("Add", "one one", "two"), node("Mul", "x two", "y")], ["Mul"]),
    ("EliminateIdentity", [node("Identity", "x", "t"), NEG], ["Neg"]),
    ("EliminateDropout", [node("Dropout", "x", "t mask"), NEG], ["Neg"]),
    ("EliminateDropout", [node("Dropout", "x zero no", "t"), NEG], ["Neg"]),
    ("FoldBatchNormIntoConv", [CONV, NORM], ["Conv"]),
    ("FoldBatchNormIntoConv", [node("Conv", "x w", "c"), NORM], ["Conv"]),
    ("FoldPadIntoConv", [node("Pad", "x spatial", "p"), PADDED], ["Conv"]),
    ("FoldPadIntoConv", [node("Pad", "x spatial zero", "p"), node("Conv", "p w", "y")], ["Conv"]),
]


@pytest.mark.parametrize(("name", "nodes", "left"), FIRING)
def test_a_pass_fires_unless_it_is_switched_off(tmp_path, name, nodes, left):
    compiled = compile_nodes(tmp_path, nodes, None, "--verify_passes")
    assert (compiled.operators(), compiled.counts(name)) == (left, (1, 1))
    compiled.check(X)
    compiled = compile_nodes(tmp_path, nodes, None, f"--optimization_switch={name}:off")
    assert compiled.operators() == [each.op_type for each in nodes]
    compiled.check(X)


def test_a_pad_with_attributes_is_folded(tmp_path):
    compiled = compile_nodes(tmp_path, [node("Pad", "x", "p", pads=[0, 0, 1, 2, 0, 0, 3, 0]), PADDED], opset=10)
    assert compiled.operators() == ["Conv"]
    compiled.check(X)


@pytest.mark.parametrize(
    ("nodes", "outputs"),
    [
        ([node("Identity", "x", "y")], None),
        ([node("Dropout", "x", "t mask"), NEG, node("Not", "mask", "z")], ["y", "z"]),
        ([node("Dropout", "x zero yes", "t"), NEG], None),
        ([CONV, NORM], ["y", "c"]),
        ([CONV, NORM, node("Conv", "x w", "z")], ["y", "z"]),
        ([node("Pad", "x spatial one", "p"), PADDED], None),
        ([node("Pad", "x spatial", "p", mode="edge"), PADDED], None),
        ([node("Pad", "x batch", "p"), PADDED], None),
        ([node("Pad", "x crop", "p"), PADDED], None),
        ([node("Pad", "x spatial", "p"), PADDED], ["y", "p"]),
        ([node("Pad", "x spatial", "p"), node("Conv", "p w", "y", auto_pad="SAME_UPPER")], None),
    ],
)
def test_the_passes_decline(tmp_path, nodes, outputs):
    compiled = compile_nodes(tmp_path, nodes, outputs)
    assert compiled.operators() == [each.op_type for each in nodes]
    compiled.check(X)


@pytest.mark.parametrize("name", ["w", "bias", "mean"])
def test_a_batch_norm_stays_when_a_parameter_is_an_input(tmp_path, name):
    inputs = {**X, name: CONSTANTS[name]}
    compiled = compile_nodes(tmp_path, [CONV, NORM], inputs=inputs)
    assert compiled.counts("FoldBatchNormIntoConv") == (1, 0)
    compiled.check(inputs)


BOTH = [node("Identity", "x", "i"), node("Dropout", "i", "t"), NEG]
JSON = '{"Switch": {"GraphFusion": {"ALL": "off", "EliminateDropout": "on"}, "UBFusion": {"ALL": "on"}}}'


@pytest.mark.parametrize(
    ("text", "flag", "left"),
    [
        ("EliminateIdentity:off\n", "", ["Identity"]),
        ("\ufeff# why\r\n\r\n EliminateIdentity : OFF # slow\r\nNoSuchPass:off", "", ["Identity"]),
        ("EliminateIdentity:on\nALL:off", "", ["Dropout"]),
        (JSON, "", ["Identity"]),
        ("\ufeff" + JSON, "EliminateIdentity:on;EliminateDropout:off;", ["Dropout"]),
        ('{"Switch": {"UBFusion": {"ALL": "off"}}}', "", []),
    ],
)
def test_switch_files(tmp_path, text, flag, left):
    (tmp_path / "switches").write_bytes(text.encode())
    compiled = compile_nodes(tmp_path, BOTH, None, "--fusion_switch_file=switches", f"--optimization_switch={flag}")
    assert compiled.operators() == [*left, "Neg"]


@pytest.mark.parametrize(("text", "cause"), [("A:maybe", "on or off"), ("A", "Name:on"), ('{"Switch": 1', "line 1")])
def test_a_malformed_switch_file_is_refused(tmp_path, text, cause):
    (tmp_path / "switches").write_text(text)
    with pytest.raises(AtcError, match=f"E10001: --fusion_switch_file switches: .*{cause}"):
        compile_nodes(tmp_path, BOTH, None, "--fusion_switch_file=switches")


def test_a_plain_compile_writes_only_the_model_and_needs_no_python(tmp_path):
    compile_with_passes(tmp_path, make_model(BOTH, X), "", "--dump_graph=", PATH="")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.om", "model.onnx"]
