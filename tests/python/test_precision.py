"""The precision mode and `softacl precision`, against NumPy's rounding."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto

from harness import AclError, Model, call, compile_model, make_model, node, random_array, softacl

# A product with one term is the same in any order of summation, so the results can be compared bit for bit.
X, W, B, D = random_array(16, 1), random_array(1, 8), random_array(8, seed=1), random_array(8, seed=2)
LAYERS = make_model(
    [node("MatMul", "x w", "product"), node("Add", "product b", "sum"), node("Div", "sum d", "y")],
    {"x": X},
    constants={"w": W, "b": B, "d": D},
)


def half(array):
    return array.astype(np.float16).astype(np.float32)


def brain(array):
    return array.astype(ml_dtypes.bfloat16).astype(np.float32)


@pytest.fixture
def rounding(monkeypatch):
    monkeypatch.setenv("SOFTACL_PRECISION", "1")


def run(source, folder, *inputs, flags=()):
    with Model(compile_model(source, folder / "net", *flags)) as model:
        return model.run(*inputs)[0]


@pytest.mark.usefixtures("rounding")
@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("--log=error", half(half(half(half(X) @ half(W)) + half(B)) / half(D))),
        ("--precision_mode=allow_fp32_to_fp16", (half(half(X) @ half(W)) + B) / D),
        ("--precision_mode=allow_fp32_to_bf16", (brain(brain(X) @ brain(W)) + B) / D),
        ("--precision_mode=cube_fp16in_fp32out", (half(X) @ half(W) + B) / D),
        ("--precision_mode_v2=mixed_float16", half(half(half(X) @ half(W)) + half(B)) / D),
        ("--precision_mode_v2=origin", (X @ W + B) / D),
    ],
)
def test_each_mode_rounds_where_it_should(flag, expected, tmp_path):
    np.testing.assert_allclose(run(LAYERS, tmp_path, X, flags=[flag]), expected, rtol=2e-5)


def test_the_variable_is_opt_in_and_may_name_a_mode(tmp_path, monkeypatch):
    square, x = make_model([node("Mul", "x x", "y")], {"x": [1]}), np.float32([300])
    assert run(square, tmp_path, x) == 90000
    monkeypatch.setenv("SOFTACL_PRECISION", "fp16")
    assert run(square, tmp_path, x, flags=["--precision_mode=force_fp32"]) == np.inf
    call("aclrtSetDeviceSatMode", 0)
    try:
        assert run(square, tmp_path, x) == 65504
    finally:
        call("aclrtSetDeviceSatMode", 1)
    monkeypatch.setenv("SOFTACL_PRECISION", "fp17")
    with pytest.raises(AclError, match="SOFTACL_PRECISION: precision mode 'fp17'"):
        run(square, tmp_path, x)


@pytest.mark.usefixtures("rounding")
@pytest.mark.parametrize(
    ("flag", "expected"), [("--log=error", [0, -65504]), ("--is_weight_clip=0", [np.nan, -np.inf])]
)
def test_a_mask_constant_is_clipped(flag, expected, tmp_path):
    mask = make_model([node("Mul", "x lowest", "y")], {"x": [2]}, constants={"lowest": np.finfo(np.float32).min})
    np.testing.assert_array_equal(run(mask, tmp_path, np.float32([0, 1]), flags=[flag]), expected)


@pytest.mark.usefixtures("rounding")
def test_shapes_and_scales_are_never_rounded(tmp_path):
    nodes = [
        node("Resize", ["x", "", "scales"], "wide"),
        node("Shape", "wide", "dims"),
        node("Cast", "dims", "real", to=TensorProto.FLOAT),
        node("Cast", "real", "same", to=TensorProto.INT64),
        node("Reshape", "wide same", "y"),
    ]
    source = make_model(nodes, {"x": [1, "n"]}, constants={"scales": np.float32([1, 1.0003])})
    assert run(source, tmp_path, np.ones((1, 5000), np.float32), flags=["--input_shape=x:1,-1"]).shape == (1, 5001)


@pytest.fixture(scope="module")
def norm(tmp_path_factory):
    nodes = [
        node("Mul", "x gain", "scaled", name="scale"),
        node("Mul", "scaled scaled", "squares", name="square"),
        node("Sqrt", "squares", "size", name="root"),
        node("Div", "scaled size", "y", name="divide"),
    ]
    source = make_model(nodes, {"x": ["n", 2]}, constants={"gain": np.float32(10)})
    folder = tmp_path_factory.mktemp("precision")
    compile_model(source, folder / "range", "--input_shape=x:1~4,2")
    compile_model(source, folder / "gears", "--input_shape=x:-1,2", "--dynamic_batch_size=1,2")
    np.save(folder / "large.npy", np.float32([[1.001, 30]]))
    np.save(folder / "tiny.npy", np.float32([[1e-6, 1]]))
    np.save(folder / "tall.npy", np.ones((5, 2), np.float32))
    np.save(folder / "double.npy", np.ones((1, 2)))
    np.float32([[1.001, 30]]).tofile(folder / "large.bin")
    return lambda words: softacl("precision", *words.split(), cwd=folder)


@pytest.mark.parametrize(
    "words", ["range.om large.npy", "gears.om large.bin", "range.om large.bin --input-shape=x:1,2"]
)
def test_the_table_names_the_first_overflow(norm, words):
    done = norm(words)
    assert done.returncode == 0
    assert "first overflow: 'square' (Mul): 1 of its values do not fit float16; the largest is 9.000e4" in done.stdout
    kind, largest, worst, relative, cosine = next(row for row in done.stdout.splitlines() if "scale" in row).split()[:5]
    exact = np.float32([1.001, 30]) * 10
    error = half(half(np.float32([1.001, 30])) * 10) - exact
    assert kind == "float16"
    assert [float(each) for each in (largest, worst, relative, cosine)] == pytest.approx(
        [300, abs(error).max(), np.linalg.norm(error) / np.linalg.norm(exact), 1], rel=0.01
    )


def test_remedies_can_be_tried(norm):
    assert norm("range.om large.npy --strict").returncode == 86
    for remedy in ("--keep=square,Sqrt", "--mode=allow_fp32_to_fp16"):
        done = norm(f"range.om large.npy --strict {remedy}")
        assert (done.returncode, "no layer overflows" in done.stdout) == (0, True)


def test_a_division_by_what_underflowed_is_found(norm):
    report = norm("range.om tiny.npy").stdout
    assert "square (Mul)  [became zero: 1]" in report
    assert "first overflow: 'divide' (Div): 1 of its results are infinite" in report


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("range.om", "a file for each of"),
        ("range.om large.bin", "--input-shape"),
        ("range.om tall.npy", "does not take"),
        ("gears.om double.npy", "float64"),
        ("gears.om absent.bin", "absent.bin"),
        ("range.om large.npy --keep=nobody", "'nobody'"),
        ("range.om large.npy --mode=mixed_hif8", "not emulated"),
    ],
)
def test_refusals_name_the_cause(norm, words, cause):
    done = norm(words)
    assert (done.returncode, cause in done.stderr) == (1, True)


@pytest.mark.parametrize(
    "listed",
    [b"square\nroot\n", "\ufeff square \r\n\r\n# both\r\nOpType::Sqrt".encode("utf-16-le")],
    ids=["plain", "wide"],
)
def test_the_list_of_keep_dtype_travels_in_the_model(tmp_path, listed):
    source = make_model([node("Mul", "x x", "s", name="square"), node("Sqrt", "s", "y", name="root")], {"x": [4]})
    np.save(tmp_path / "x.npy", np.full(4, 300, np.float32))
    (tmp_path / "keep").write_bytes(listed)
    plain = compile_model(source, tmp_path / "plain")
    kept = compile_model(source, tmp_path / "kept", f"--keep_dtype={tmp_path / 'keep'}")
    (tmp_path / "keep").unlink()
    assert [softacl("precision", "--strict", om, tmp_path / "x.npy").returncode for om in (plain, kept)] == [86, 0]
