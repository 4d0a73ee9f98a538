"""Random operators and Dropout. Draws are seeded, and judged by their distribution."""

import numpy as np
import pytest
from onnx import TensorProto

from harness import AtcError, Model, compile_model, make_model, node, random_array
from harness.cases import case, check_cases, check_refused, run_cases

SHAPE = (100, 200)
ONES = np.ones(SHAPE, np.float32)


def test_normal_draws():
    attributes = {"mean": 3.0, "scale": 2.0, "seed": 1.0}
    single, double = run_cases(
        [
            case("RandomNormal", shape=SHAPE, **attributes),
            case("RandomNormalLike", ONES.astype(np.int8), dtype=TensorProto.DOUBLE, **attributes),
        ]
    )
    assert (single.dtype, double.dtype) == (np.float32, np.float64)
    for drawn in (single, double):
        assert drawn.shape == SHAPE
        np.testing.assert_allclose(
            np.quantile(drawn, [0.0228, 0.1587, 0.5, 0.8413, 0.9772]), [-1, 1, 3, 5, 7], atol=0.15
        )


def test_uniform_draws():
    wide, halves = run_cases(
        [
            case("RandomUniform", shape=SHAPE, low=-2.0, high=6.0, seed=1.0),
            case("RandomUniformLike", ONES.astype(np.float16), seed=2.0),
        ]
    )
    np.testing.assert_allclose(np.quantile(wide, [0, 0.25, 0.5, 1]), [-2, 0, 2, 6], atol=0.1)
    assert (halves.dtype, halves.shape) == (np.float16, SHAPE)
    assert 0 <= halves.min() < 0.01
    assert 0.99 < halves.max() < 1


def test_bernoulli_and_multinomial():
    logits = np.float32([[500, 500 + np.log(3), -np.inf], [-np.inf, -np.inf, 0]])
    coins, classes = run_cases(
        [
            case("Bernoulli", np.tile(np.float32([0, 0.3, 1]), (9000, 1)), dtype=TensorProto.BOOL, seed=1.0),
            case("Multinomial", logits, sample_size=9000, seed=1.0),
        ]
    )
    assert (coins.dtype, classes.dtype) == (np.bool_, np.int32)
    assert list(coins.mean(axis=0)) == [0, pytest.approx(0.3, abs=0.02), 1]
    assert list(np.bincount(classes[0]) / 9000) == pytest.approx([0.25, 0.75], abs=0.02)
    assert (classes[1] == 2).all()


def test_runs_and_nodes_draw_afresh_and_a_seed_repeats_the_series(tmp_path):
    nodes = [node("RandomUniformLike", "x", name) for name in "ab"] + [node("RandomUniformLike", "x", "c", seed=7.0)]
    x = ONES[0]
    om = compile_model(make_model(nodes, {"x": x}, ["a", "b", "c"]), tmp_path / "draws")
    with Model(om) as model:
        first, second = model.run(x), model.run(x)
    with Model(om) as model:
        reloaded = model.run(x)
    assert len({each.tobytes() for each in (*first, *second, *reloaded[:2])}) == 8
    np.testing.assert_array_equal(reloaded[2], first[2])


def test_dropout_outside_training():
    x, ratio = random_array(3, 4), np.float32(0.5)
    check_cases(
        [
            *(case("Dropout", x, opset=opset, outputs=count) for opset in (7, 10, 12, 22) for count in (1, 2)),
            *(case("Dropout", x, ratio, np.bool_(False), outputs=2, constant=constant) for constant in ((), (1, 2))),
            case("Dropout", x.astype(np.float16), ratio),
            case("Dropout", x, np.float32(0), np.bool_(True), outputs=2),
        ]
    )


def test_dropout_in_training():
    operands = (ONES, np.float32(0.75), np.bool_(True))
    y, mask, alone = run_cases([case("Dropout", *operands, outputs=count, seed=1) for count in (2, 1)])
    assert mask.mean() == pytest.approx(0.25, abs=0.02)
    np.testing.assert_array_equal(y, mask * 4)
    np.testing.assert_array_equal(alone, y)


@pytest.mark.parametrize(("shape", "cause"), [([2, -1], "negative"), ([2**40, 2**40], "over the limit")])
def test_impossible_shapes_are_refused(shape, cause):
    with pytest.raises(AtcError, match=f"RandomNormal.*{cause}"):
        run_cases([case("RandomNormal", shape=shape), case("Relu", ONES)])


@pytest.mark.parametrize(
    ("malformed", "cause"),
    [
        (case("RandomUniformLike", np.int32([1])), "floats"),
        (case("Multinomial", ONES[0]), "[batch, classes]"),
    ],
    ids=str,
)
def test_malformed_nodes_are_refused(malformed, cause):
    check_refused(malformed, cause)
