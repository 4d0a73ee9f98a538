"""Normalisations, and the fused operators of ONNX Runtime's optimiser."""

from itertools import product

import numpy as np
import pytest

from harness import random_array
from harness.cases import by_either, case, check_cases, check_refused

FLOATS = [np.float32, np.float16, np.float64]
X = random_array(2, 6, 3, 5) + 1


def parameters(count, *shape, dtype=np.float32):
    return [abs(random_array(*shape, dtype=dtype, seed=seed)) for seed in range(1, count + 1)]


def fused(name, *operands, **attributes):
    return case(name, *operands, domain="com.microsoft", **attributes)


def test_batch_normalization():
    name, by_channel = "BatchNormalization", parameters(4, 6)
    expected = by_either(case(name, X, *by_channel))
    check_cases(
        [
            *(case(name, X.astype(dtype), *parameters(4, 6, dtype=dtype)) for dtype in FLOATS),
            *(case(name, x, *by_channel, epsilon=0.1) for x in (X[..., 0], X[..., 0, 0], X[:0])),
            case(name, X[0, 0, 0], *parameters(4, 1)),
            case(name, X, *by_channel, opset=7, constant=[1, 2, 3, 4]),
            case(name, X, *parameters(4, 6, 3, 5), opset=7, spatial=0),
            case(name, X, *by_channel, outputs=3, training_mode=1, momentum=0.8),
            case(name, X.astype(np.float16), *by_channel, expected=[expected[0].astype(np.float16)]),
            case(name, X, *(each.astype(np.float64) for each in by_channel), expected=expected),
        ]
    )


def test_layer_and_rms_normalization():
    cases = []
    for axis, dtype in product((0, 2, -1), FLOATS):
        x, (scale, bias) = X.astype(dtype), parameters(2, *X.shape[axis:], dtype=dtype)
        cases += [
            case("LayerNormalization", x, scale, axis=axis, epsilon=0.1),
            case("LayerNormalization", x, scale, bias, axis=axis),
            case("RMSNormalization", x, scale, axis=axis, opset=23),
        ]
    for shape in ((5,), (3, 1), (1,), (2, 1, 3, 5)):
        cases.append(case("LayerNormalization", X, *parameters(2, *shape), axis=2))
        cases.append(case("RMSNormalization", X, *parameters(1, *shape), axis=2, opset=23))
    for dtype, outputs in product(FLOATS[:2], (2, 3)):
        cases.append(case("LayerNormalization", X.astype(dtype), *parameters(2, 5, dtype=dtype), outputs=outputs))
    check_cases([*cases, case("LayerNormalization", X[:0], *parameters(2, 5))])


def test_a_large_mean_does_not_swallow_the_variance():
    x, ones = np.float32([[[9999, 10001] * 32]]), np.ones(64, np.float32)
    check_cases(
        [
            case("LayerNormalization", x, ones, expected=[x - 10000]),
            case("InstanceNormalization", x, ones[:1], ones[:1], expected=[x - 9999]),
        ]
    )


def test_instance_and_group_normalization():
    scale, bias = parameters(2, 3)
    per_channel = case("GroupNormalization", X, scale.repeat(2), bias.repeat(2), num_groups=3)
    check_cases(
        [
            *(case("InstanceNormalization", X.astype(each), *parameters(2, 6, dtype=each)) for each in FLOATS),
            case("InstanceNormalization", X[..., 0], *parameters(2, 6), opset=7, epsilon=0.1),
            *(case("GroupNormalization", X, *parameters(2, 6), num_groups=groups) for groups in (1, 2, 6)),
            case("GroupNormalization", X, scale, bias, num_groups=3, opset=18, expected=by_either(per_channel)),
        ]
    )


def test_other_normalizations():
    squares = np.pad(X**2, [(0, 0), (0, 1), (0, 0), (0, 0)])
    even_window = X / (1 + (squares[:, :-1] + squares[:, 1:]) / 2) ** 0.75
    check_cases(
        [
            *(case("LpNormalization", x, axis=axis, p=p) for x in (X, X * 0) for axis in (0, 1, -1) for p in (1, 2)),
            case("MeanVarianceNormalization", X),
            case("MeanVarianceNormalization", X, axes=[1, 3]),
            *(case("LRN", X, size=size, alpha=0.5, beta=0.6, bias=2.0) for size in (1, 3, 5)),
            case("LRN", X, size=3, opset=7),
            case("LRN", X, size=2, alpha=1.0, expected=[even_window]),
        ]
    )


def test_fused_activations():
    [bias] = parameters(1, 5)
    check_cases(
        [
            *(fused(name, X) for name in ("Gelu", "FastGelu", "QuickGelu")),
            *(fused(name, X, bias) for name in ("BiasGelu", "FastGelu")),
            fused("QuickGelu", X, alpha=1.0),
        ]
    )


def test_fused_normalizations():
    x, skip, (scale, shift, bias) = X[0], X[1], parameters(3, 5)
    cases = [case("SimplifiedLayerNormalization", x, scale, outputs=count, axis=-1, epsilon=0.1) for count in (1, 2)]
    for name, rest in (("SkipLayerNormalization", [shift, bias]), ("SkipSimplifiedLayerNormalization", [bias])):
        cases += [
            fused(name, x, skip, scale, epsilon=0.1),
            fused(name, x, skip[:1], scale, *rest, epsilon=1e-5),
            fused(name, x, skip, scale, *rest, outputs=4, epsilon=1e-5),
            fused(name, *(each.astype(np.float16) for each in (x, skip, scale, *rest)), outputs=4, epsilon=1e-5),
        ]
    check_cases(cases)


def test_fused_embeddings():
    ids, segments = np.int32([[3, 1, 4], [1, 5, 0]]), np.int32([[0, 0, 1], [0, 1, 1]])
    mask, positions = np.int32([[1, 1, 1], [1, 1, 0]]), np.int32([[2, 0, 5]])
    tables, norm = parameters(3, 6, 8), parameters(2, 8)
    name, attributes = "EmbedLayerNormalization", {"epsilon": 1e-5}
    check_cases(
        [
            fused(name, ids, segments, *tables, *norm, mask, outputs=2, **attributes),
            fused(name, ids, None, *tables[:2], None, *norm, outputs=2, **attributes),
            fused(name, ids, segments, *tables, *norm, mask, positions, outputs=3, **attributes),
        ]
    )


@pytest.mark.parametrize(
    ("malformed", "cause"),
    [
        (case("BatchNormalization", X, *parameters(4, 5)), "must hold 6"),
        (case("BatchNormalization", X, *parameters(4, 6), outputs=5, opset=9), "training_mode"),
        (case("LayerNormalization", X, *parameters(1, 4)), "does not broadcast"),
        (case("LayerNormalization", X), "input 1 is missing"),
        (case("InstanceNormalization", X[0, 0, 0], *parameters(2, 5)), "channel"),
        (case("GroupNormalization", X, *parameters(2, 6), num_groups=0), "num_groups"),
        (case("GroupNormalization", X, *parameters(2, 3), num_groups=3), "must hold 6"),
        (case("LpNormalization", X, p=3), "p must be"),
        (case("LRN", X, size=0), "size"),
    ],
    ids=str,
)
def test_malformed_nodes_are_refused(malformed, cause):
    check_refused(malformed, cause)
