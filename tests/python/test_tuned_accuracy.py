"""Kernels that rearrange their arithmetic stay as accurate as float32 allows, at any scale."""

import math

import numpy as np
import pytest

from harness import Model, check_model, compile_model, make_model, node, random_array, softacl

RANDOM = np.random.default_rng(0)
DEPTH, COLUMNS = 301, 240


def run(tmp_path, nodes, x, **constants):
    model = make_model(nodes, {"x": x}, constants=constants, opset=20)
    with Model(compile_model(model, tmp_path / "model")) as loaded:
        return loaded.run(x)[0]


def product(tmp_path, x, weights):
    return run(tmp_path, [node("MatMul", "x w", "y")], x.astype(np.float32), w=weights.astype(np.float32))


def assert_accurate(got, x, weights):
    """Each result is held to the size of its own terms, as a plain float32 sum would be."""
    x, weights = (array.astype(np.float32).astype(np.float64) for array in (x, weights))
    assert (np.abs(got - x @ weights) <= 2e-6 * (np.abs(x) @ np.abs(weights))).all()


def powers_of_ten(count, reach):
    return 10 ** RANDOM.uniform(-reach, reach, count)


@pytest.mark.parametrize("rows", [1, 29])
@pytest.mark.parametrize("half_width", [False, True])
def test_rows_columns_and_features_may_each_have_their_own_scale(tmp_path, rows, half_width):
    features = powers_of_ten(DEPTH, 1)
    x = np.abs(RANDOM.standard_normal((rows, DEPTH))) * features * powers_of_ten((rows, 1), 25)
    weights = RANDOM.standard_normal((DEPTH, COLUMNS)) / features[:, None] * powers_of_ten(COLUMNS, 1) / 1e5
    if half_width:
        weights = (weights.astype(np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32)
    assert_accurate(product(tmp_path, x, weights), x, weights)


def test_zero_rows_and_columns_give_exact_zeros(tmp_path):
    x, weights = RANDOM.standard_normal((13, DEPTH)), RANDOM.standard_normal((DEPTH, COLUMNS))
    x[4], x[:, 9], weights[9], weights[:, 7] = 0, 1e20, 0, 0
    assert_accurate(product(tmp_path, x, weights), x, weights)


def test_a_filter_bank_keeps_its_quiet_bands(tmp_path):
    spectrum = np.tile(np.logspace(6, -6, DEPTH), (13, 1))
    bank = np.exp(-(np.subtract.outer(np.arange(DEPTH), np.linspace(0, DEPTH, COLUMNS)) ** 2) / 300)
    assert_accurate(product(tmp_path, spectrum, bank), spectrum, bank)


@pytest.mark.parametrize(("share", "size"), [(1e-4, 1e6), (0.02, -1e9), (1e-4, -3.4e38)])
def test_a_few_huge_weights_spoil_no_others(tmp_path, share, size):
    table = RANDOM.standard_normal((DEPTH, COLUMNS)).astype(np.float32)
    table[RANDOM.random(table.shape) < share] = size
    np.testing.assert_array_equal(product(tmp_path, np.eye(13, DEPTH), table), table[:13])


def test_whole_numbers_multiply_exactly(tmp_path):
    x, weights = RANDOM.integers(-200, 200, (13, DEPTH)), RANDOM.integers(-100, 100, (DEPTH, COLUMNS))
    np.testing.assert_array_equal(product(tmp_path, x, weights), x @ weights)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_row_depends_on_no_other(tmp_path, bad):
    x, weights = RANDOM.standard_normal((14, DEPTH)), RANDOM.standard_normal((DEPTH, COLUMNS))
    alone = product(tmp_path, x[3:4], weights)
    x[2, 17] = bad
    together = product(tmp_path, x, weights)
    np.testing.assert_array_equal(together[3:4], alone)
    assert [row for row in range(14) if not np.isfinite(together[row]).all()] == [2]
    assert not np.isfinite(together[2]).any()


GATES = {
    "gelu": ([node("Gelu", "h", "y")], np.vectorize(lambda x: x * math.erfc(-x / math.sqrt(2)) / 2)),
    "silu": (
        [node("Sigmoid", "h", "gate"), node("Mul", "h gate", "y")],
        lambda x: x * np.exp(-np.logaddexp(0, -x)),
    ),
    "hard swish": ([node("HardSwish", "h", "y")], lambda x: x * np.clip(x / 6 + 0.5, 0, 1)),
}


@pytest.mark.parametrize("gate", GATES)
def test_a_gate_after_a_product_is_right_everywhere(tmp_path, gate):
    nodes, expected = GATES[gate]
    far = np.logspace(-30, 38, 200)
    x = np.concatenate([np.linspace(-100, 100, 4001), far, -far, [np.inf, np.nan]]).astype(np.float32)[:, None]
    got = run(tmp_path, [node("MatMul", "x w", "h"), *nodes], x, w=np.ones((1, 1), np.float32))
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(got, expected(x.astype(np.float64)), rtol=1e-6, atol=3e-7)


def test_convolutions_with_large_pictures_between_them_run_as_a_pipeline(tmp_path, monkeypatch):
    nodes = [
        node("Conv", "x expand", "wide"),
        node("HardSwish", "wide", "opened"),
        node("Conv", "opened filters bias", "filtered", group=32, pads=[1] * 4),
        node("Conv", "filtered project", "narrow"),
        node("Add", "narrow x", "y"),
    ]
    shapes = {"expand": (32, 4, 1, 1), "filters": (32, 1, 3, 3), "bias": (32,), "project": (4, 32, 1, 1)}
    x = random_array(1, 4, 128, 70)
    model = make_model(nodes, {"x": x}, constants={name: random_array(*shape) for name, shape in shapes.items()})
    check_model(model, {"x": x})
    monkeypatch.setenv("SOFTACL_THREADS", "2")
    assert "Conv pipeline" in softacl("bench", compile_model(model, tmp_path / "model"), "--seconds=0").stdout
