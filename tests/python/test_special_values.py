"""Maxima keep NaN, functions keep small values, and a convolution keeps each output to its own window."""

import math

import numpy as np
import pytest

from harness.cases import case, run_cases

NAN = np.nan


def results(*cases):
    return run_cases(cases)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_maxima_keep_nan(dtype):
    x = np.array([[[[1, NAN, 3, 2, NAN, NAN, 5, 4]]]], dtype)
    window = {"kernel_shape": [1, 2], "strides": [1, 2]}
    pooled, located, indices, whole, region, aligned = results(
        case("MaxPool", x, **window),
        case("MaxPool", x, outputs=2, **window),
        case("GlobalMaxPool", x),
        case("MaxRoiPool", x, np.array([[0, 0, 0, 3, 0]], dtype), pooled_shape=[1, 2]),
        case("RoiAlign", x, np.array([[0, 0, 4, 1]], dtype), np.int64([0]), mode="max"),
    )
    np.testing.assert_array_equal([pooled.ravel(), located.ravel()], [[NAN, 3, NAN, 5]] * 2)
    np.testing.assert_array_equal(indices.ravel(), [1, 2, 4, 6])
    np.testing.assert_array_equal(region.ravel(), [NAN, 3])
    assert np.isnan([whole.item(), aligned.item()]).all()


def test_searches_stop_at_nan():
    x = np.float32([[NAN, 1, 2, 0], [1, NAN, 2, NAN], [1, 2, 2, 1]])
    for name, search in [("ArgMax", np.argmax), ("ArgMin", np.argmin)]:
        first, last = results(*(case(name, x, axis=1, keepdims=0, select_last_index=last) for last in (0, 1)))
        np.testing.assert_array_equal([first, last], [search(x, 1), 3 - search(x[:, ::-1], 1)])
    np.testing.assert_array_equal(results(case("Hardmax", x))[0], np.eye(4)[np.argmax(x, 1)])


@pytest.mark.parametrize("reduction", ["max", "min"])
def test_scattered_extremes_keep_nan(reduction):
    operands = np.float32([1, NAN, 1]), np.int64([0, 0, 1]), np.float32([NAN, 2, 2])
    np.testing.assert_array_equal(results(case("ScatterElements", *operands, reduction=reduction))[0], [NAN, NAN, 1])


def test_a_recurrent_relu_keeps_nan():
    ones = np.ones((1, 1, 1), np.float32)
    assert np.isnan(results(case("RNN", ones * NAN, ones, ones, hidden_size=1, activations=["Relu"]))[0]).all()


@pytest.mark.parametrize(("dtype", "far", "tail"), [(np.float16, 9, 3.5), (np.float32, 92, 12), (np.float64, 715, 35)])
def test_functions_keep_small_values(dtype, far, tail):
    tiny, small = np.finfo(dtype).tiny, math.exp(-far)
    expectations = [
        ("Erf", [tiny], float(tiny) * 2 / math.sqrt(math.pi)),
        ("Sigmoid", [-far], small / (1 + small)),
        ("Softmax", [-far, 0], small / (1 + small)),
        ("LogSoftmax", [0, -far], -math.log1p(small)),
        ("Gelu", [-tail], -tail * math.erfc(tail / math.sqrt(2)) / 2),
    ]
    got = results(*(case(name, np.array(x, dtype)) for name, x, _ in expectations))
    np.testing.assert_allclose([float(each[0]) for each in got], [each[2] for each in expectations], rtol=2e-3)


@pytest.mark.parametrize("groups", [1, 8])
@pytest.mark.parametrize("stray", [1, 1e9, NAN, np.inf])
def test_one_pixel_reaches_only_the_outputs_that_read_it(groups, stray):
    x = np.zeros((2, 32, 30, 30), np.float32)
    x[1, 5, 13, 18] = stray
    weights = np.random.default_rng(0).standard_normal((32, 32 // groups, 3, 3), np.float32)
    readers, expected = slice(0, 32) if groups == 1 else slice(4, 8), np.zeros_like(x)
    expected[1, readers, 12:15, 17:20] = weights[readers, 5 % (32 // groups), ::-1, ::-1] * stray
    (got,) = results(case("Conv", x, weights, constant=[1], pads=[1] * 4, group=groups))
    np.testing.assert_array_equal(got != 0, expected != 0)
    np.testing.assert_allclose(got, expected, atol=1e-4 * stray if np.isfinite(stray) else 0, rtol=0)


def test_an_infinite_weight_reaches_only_its_own_channel():
    weights = np.full((16, 16, 3, 3), 0.5, np.float32)
    weights[3, 0, 1, 1] = np.inf
    expected = np.full((1, 16, 26, 26), 72, np.float32)
    expected[0, 3] = np.inf
    (got,) = results(case("Conv", np.ones((1, 16, 28, 28), np.float32), weights, constant=[1]))
    np.testing.assert_array_equal(got, expected)
