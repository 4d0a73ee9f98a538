"""Tuned kernels keep results exact where a later comparison or rounding would show the difference."""

import numpy as np
import pytest

from harness import Model, compile_model, make_model, node


def result(tmp_path, nodes, x, **constants):
    with Model(compile_model(make_model(nodes, {"x": x}, constants=constants), tmp_path / "model")) as model:
        return model.run(x)[0]


def test_a_counting_convolution_is_exact(tmp_path):
    x = (np.random.default_rng(0).random((1, 32, 28, 28)) < 0.002).astype(np.float32)
    counts = result(tmp_path, [node("Conv", "x w", "y")], x, w=np.ones((32, 32, 3, 3), np.float32))
    windows = np.lib.stride_tricks.sliding_window_view(x[0].sum(0), (3, 3))
    np.testing.assert_array_equal(counts[0, 5], windows.sum((2, 3)))


def test_a_division_after_a_product_is_exact(tmp_path):
    x = np.arange(200, dtype=np.float32)[:, None]
    nodes = [node("MatMul", "x w", "product"), node("Div", "product divisor", "y")]
    quotients = result(tmp_path, nodes, x, w=np.ones((1, 1), np.float32), divisor=np.float32(41))
    np.testing.assert_array_equal(quotients, x / np.float32(41))


@pytest.mark.parametrize("value", [0.1, 1000.1])
def test_an_even_row_normalises_to_zero(tmp_path, value):
    nodes = [node("LayerNormalization", "x scale", "y", epsilon=1e-12)]
    normalised = result(tmp_path, nodes, np.full((2, 771), value, np.float32), scale=np.ones(771, np.float32))
    assert not normalised.any()


@pytest.mark.parametrize(
    ("op_type", "attributes"), [("AveragePool", {"kernel_shape": [7, 7]}), ("GlobalAveragePool", {})]
)
def test_the_mean_of_whole_numbers_is_exact(tmp_path, op_type, attributes):
    x = np.broadcast_to(np.arange(64, dtype=np.float32), (1, 7, 7, 64)).copy()
    nodes = [node("Transpose", "x", "picture", perm=[0, 3, 1, 2]), node(op_type, "picture", "y", **attributes)]
    np.testing.assert_array_equal(result(tmp_path, nodes, x).ravel(), np.arange(64))
