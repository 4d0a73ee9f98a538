"""Operators that make, reshape, move or select elements, against ONNX Runtime. Each table is one graph."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, numpy_helper

from harness import cases as tables
from harness import random_array as rand
from harness.cases import by_reference, check_cases, check_refused, run_cases

LAST, FIRST = 2**63 - 1, -(2**63)
X = rand(2, 3, 4)
EMPTY = rand(2, 0, 4)
f32 = np.float32


def ints(values, dtype=np.int64):
    return np.array(values, dtype)


def case(op_type, *operands, **rest):
    """Python's numbers and lists are int64 constants."""
    constant = [index for index, operand in enumerate(operands) if isinstance(operand, int | list)]
    arrays = [ints(operand) if index in constant else operand for index, operand in enumerate(operands)]
    return tables.case(op_type, *arrays, constant=constant, **rest)


def views():
    yield from (case("Reshape", X, shape) for shape in ([-1], [0, -1], [4, 0, 2], [1, 24, -1]))
    yield from (case("Reshape", EMPTY, shape) for shape in ([0, 0, 7], [-1, 4], [2, -1]))
    yield case("Reshape", EMPTY, [0, 5], allowzero=1)
    yield case("Reshape", rand(1, 1), [])
    yield from (case("Flatten", data, axis=axis) for data in (X, EMPTY) for axis in (-3, -1, 0, 2, 3))
    yield from (case("Squeeze", rand(1, 3, 1, 1), *axes) for axes in ([], [[-1]], [[2, 0]]))
    yield from (case("Unsqueeze", X, axes) for axes in ([0], [-1, 1], [5, 0, 3]))
    yield from (case("Shape", X, start=start, end=end) for start, end in ((0, 9), (-2, -1), (2, 1), (-9, 1)))
    yield from (case(op, data) for op in ("Identity", "Size", "Shape") for data in (X, EMPTY, f32(2)))


def rearrangements():
    yield from (case("Transpose", rand(2, 17, 1, 35), perm=perm) for perm in itertools.permutations(range(4)))
    yield from (case("Transpose", data) for data in (rand(301, 517), rand(3, 200, 150), EMPTY))
    bounds = (FIRST, -9, -2, 0, 1, 5, 9, LAST)
    for start, end, step in itertools.product(bounds, bounds, (1, 2, -1, -3)):
        yield case("Slice", rand(2, 5), [start], [end], [-1], [step])
    yield case("Slice", X, [1, -1], [2, FIRST], [0, 2], [LAST, -LAST])
    yield case("Slice", X, [1, 1], [2, 3])
    yield case("Slice", EMPTY, [-1], [FIRST], [1], [-1])
    yield from (case("Expand", rand(3, 1), shape) for shape in ([], [1], [2, 1, 6], [3, 0], [200, 3, 300]))
    yield from (case("Tile", X, repeats) for repeats in ([1, 1, 1], [2, 1, 3], [1, 0, 2], [30, 20, 10]))
    yield from (case("DepthToSpace", rand(2, 18, 3, 5), blocksize=3, mode=mode) for mode in ("DCR", "CRD"))
    yield case("SpaceToDepth", rand(2, 3, 4, 6), blocksize=2)


def joins():
    yield from (case("Concat", X, X + 1, X + 2, axis=axis) for axis in (0, 1, -1))
    yield from (case("Concat", *parts, axis=1) for parts in ([X], [EMPTY, X, EMPTY], [X, EMPTY], [EMPTY, EMPTY]))
    yield case("Concat", rand(300, 500), rand(300, 1), rand(300, 3), axis=1)
    yield case("Split", X, [1, 0, 3], axis=-1, outputs=3)
    yield case("Split", X, [3], axis=1)
    yield case("Split", rand(7, 2), num_outputs=3, outputs=3)
    yield case("Split", EMPTY, axis=2, num_outputs=2, outputs=2)


def pads():
    borders = ([0, 1, 2, 1, 2, 0], [0, 0, 1, 0, 0, 2], [1, 0, 0, 0, 0, 0], [0, -1, 1, 0, 1, -1], [0, -1, 0, 0, 0, -2])
    for mode, border in itertools.product(("constant", "edge", "reflect", "wrap"), (*borders, [0] * 6)):
        yield case("Pad", X, border, mode=mode)
    yield from (case("Pad", X, border, f32(7)) for border in (*borders, [0] * 6))
    yield case("Pad", X, [5, 6], None, [-1], mode="wrap")
    yield case("Pad", EMPTY, [0, 1, 0, 0, 1, 1], f32(3))
    yield case("Pad", rand(8, 100, 100), [0, 2, 3, 0, 1, 4], mode="reflect")
    yield from (case("CenterCropPad", X, shape) for shape in ([1, 6, 1], [5, 2, 7]))
    yield case("CenterCropPad", X, [3, 3], axes=[-1, 0])


def gathers():
    picks = (1, [-1], ints(-2), ints([[1, 0], [-1, 1]], np.int32), ints([]))
    yield from (case("Gather", X, indices, axis=axis) for indices in picks for axis in (0, 1, -1))
    yield from (case("Gather", rand(90, 20, 30), rand(101, dtype=np.int64), axis=axis) for axis in range(3))
    yield from (case("GatherElements", X, rand(2, 2, 3, dtype=np.int32) % 4 - 2, axis=axis) for axis in (0, 1, -1))
    yield case("GatherElements", rand(300, 20), rand(300, 400, dtype=np.int64), axis=1)
    yield from (case("GatherND", X, ints(each)) for each in ([[1], [0]], [[[1, -1]], [[0, 2]]], [1, 2, -4]))
    yield case("GatherND", X, ints([[[1], [2]], [[0], [-1]]]), batch_dims=1)
    yield case("GatherND", X, rand(2, 3, 1, dtype=np.int64) % 4, batch_dims=2)
    yield case("GatherND", X, np.zeros((0, 2), np.int64))


def scatters():
    for reduction, dtype in itertools.product(("none", "add", "mul", "max", "min"), (f32, np.int32)):
        data, repeated = rand(2, 3, 4, dtype=dtype), 2 if reduction == "none" else 1
        indices = ints([[[1, 0], [repeated, -1]]])
        yield case("ScatterElements", data, indices, rand(1, 2, 2, dtype=dtype), axis=1, reduction=reduction)
        yield case("ScatterND", data, ints([[-1, 1], [1, repeated]]), rand(2, 4, dtype=dtype), reduction=reduction)
    for reduction in ("add", "mul"):
        data, updates = np.array([True, False, True]), np.array([True, True, False])
        yield case("ScatterND", data, ints([[0], [1], [2]]), updates, reduction=reduction)
    yield case("ScatterND", X, ints([[1, 2, 3]]), rand(1))
    yield case("ScatterND", X, np.zeros((0, 1), np.int64), rand(0, 3, 4))


def rankings():
    tied, rising = rand(9, 300, dtype=np.int32), np.arange(3000, dtype=f32)
    for largest in (0, 1):
        yield from (case("TopK", tied, [k], largest=largest, outputs=2) for k in (0, 1, 7, 150, 300))
        yield from (case("TopK", rand(3, 200, 5), [3], axis=axis, largest=largest, outputs=2) for axis in range(3))
        yield from (case("TopK", data, [20], largest=largest, outputs=2) for data in (rising, rand(20, 9000)))
    yield case("TopK", np.array([-0.0, 0.0, -np.inf, np.inf, -0.0], f32), [4], outputs=2)


def generators():
    yield from (case("ConstantOfShape", shape) for shape in ([], [0, 2], [3, 2]))
    yield case("ConstantOfShape", [1500, 1000], value=numpy_helper.from_array(ints([7], np.int32)))
    yield from (case("Range", *bounds) for bounds in ((0, 5, 2), (5, 0, -2), (3, 3, 1), (3, 9, -1)))
    yield from (case("EyeLike", rand(3, 4), k=k) for k in (-5, -1, 0, 2, 4))
    yield case("EyeLike", rand(2, 2), dtype=TensorProto.INT64)
    yield from (case("OneHot", ints([[0, -1, 7], [2, -4, 1]]), 3, f32([2, 5]), axis=axis) for axis in (0, 1, -1))
    yield case("Constant", value_ints=[1, 2])
    for upper, k in itertools.product((0, 1), (None, *map(ints, (-9, -1, 1, 9)))):
        yield case("Trilu", X, k, upper=upper)
    yield case("ReverseSequence", X, ints([2, 1, 2]))
    yield case("ReverseSequence", X, ints([3, 2]), time_axis=1, batch_axis=0)


def shapes_from_data():
    sparse, few = np.maximum(rand(3, 4, 5), 0), rand(4, 3, 2, dtype=np.int64) % 2
    yield from (case("NonZero", data) for data in (sparse, sparse > 1, -sparse * 0, EMPTY, f32(1), ints([0, 3])))
    for condition in ([True, False, True], [False], [False, True]):
        yield from (case("Compress", X, np.array(condition), **axis) for axis in ({}, {"axis": 1}, {"axis": -1}))
    for order, axis in itertools.product((0, 1), ({}, {"axis": 0}, {"axis": 1}, {"axis": -1})):
        yield case("Unique", np.concatenate([few, few[:2]]), sorted=order, outputs=4, **axis)
    yield case("Unique", f32([2.5, -1, 2.5, -3]), outputs=2)
    yield from (case("Range", *f32(bounds)) for bounds in ((0, 1, 0.1), (1, -2, -0.3), (0.1, 0.4, 0.1), (0, 300, 0.1)))
    yield from (case("Range", *ints([9, -4, -3], dtype)) for dtype in (np.int16, np.int32))
    yield case("Reshape", X, ints([-1, 2]))
    yield case("Slice", X, ints([1], np.int32), ints([3], np.int32), ints([2], np.int32))
    yield case("Pad", X, ints([0, 0, 1, 1, 0, 0]))
    yield case("TopK", X, ints([2]), outputs=2)
    yield case("OneHot", f32([1.9, 0]), f32(3), f32([0, 1]))
    yield from (case(op, X, ints([2, 1, 1])) for op in ("Tile", "Expand", "CenterCropPad"))


TABLES = [views, rearrangements, joins, pads, gathers, scatters, rankings, generators, shapes_from_data]


@pytest.mark.parametrize("table", TABLES)
def test_results_are_onnx_runtimes(table):
    check_cases(table(), opset=21, tolerance=0)


def test_attribute_forms_of_early_opsets():
    cases = [
        case("Slice", X, starts=[1, -2], ends=[9, -1], axes=[2, 0]),
        case("Squeeze", rand(1, 2, 1), axes=[2]),
        case("Unsqueeze", X, axes=[0, 4]),
        case("Split", X, axis=1, split=[2, 1], outputs=2),
        case("Split", X, axis=2, outputs=2),
        case("Pad", X, pads=[0, 1, 0, 0, 0, 2], value=1.5),
        case("TopK", X, k=2, axis=1, outputs=2),
        case("Scatter", X, ints([[[2, 0]]]), rand(1, 1, 2), axis=1),
    ]
    check_cases(cases, opset=9, tolerance=0)


def test_every_element_type():
    def cases(dtype):
        data = rand(3, 18, 21, dtype=dtype)
        yield case("Transpose", data, perm=[0, 2, 1])
        yield case("Slice", data, [0], [LAST], [2], [2])
        yield case("Expand", data[:, :, :1], [9])
        yield case("Concat", data, data[:, :, :1], axis=2)
        yield case("Pad", data, [0, 1, 1, 0, 0, 2], mode="edge")
        yield case("Gather", data, ints([3, 1]), axis=2)
        yield case("ScatterND", data, ints([[1, 1]]), data[:1, 0])
        yield case("Trilu", data)
        yield case("NonZero", data)

    integers = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
    dtypes = [np.bool_, np.float16, ml_dtypes.bfloat16, np.float64, *integers]
    check_cases([each for dtype in dtypes for each in cases(dtype)], oracle=by_reference, tolerance=0)


def test_extreme_integers_keep_their_order():
    cases = [
        case("TopK", ints([2**63 + 1, 5, 2**63 + 2], np.uint64), [2], outputs=2),
        case("TopK", ints([LAST - 1, -LAST, LAST, 0]), [4], outputs=2),
    ]
    assert [each.tolist() for each in run_cases(cases, 21)[1::2]] == [[2, 0], [2, 0, 3, 1]]


def test_forms_of_the_latest_opsets():
    cache, update = rand(2, 3, 5, 4), rand(2, 3, 2, 4)
    cases = [
        case("TensorScatter", cache, update),
        case("TensorScatter", cache, update, ints([3, 1])),
        case("TensorScatter", cache, update, ints([4, 12]), mode="circular"),
        case("SpaceToDepth", rand(1, 2, 4, 6), blocksize=2, mode="CRD"),
        case("ScatterND", ints([1, -8, 3]), ints([[1], [1], [0]], np.int32), ints([2, 2, 4]), reduction="mean"),
        case("ScatterElements", f32([1, 2]), ints([1, 1, 1]), f32([3, 4, 8]), reduction="mean"),
        case("Range", *np.float16([0, 3000, 1.5])),
    ]
    check_cases(cases, opset=29, oracle=by_reference, tolerance=0)


@pytest.mark.parametrize(
    ("malformed", "reason"),
    [
        (case("Reshape", X, [5, -1]), "cannot be reshaped"),
        (case("Reshape", X, [LAST, LAST, -1]), "cannot be reshaped"),
        (case("Squeeze", X, [1]), "cannot be squeezed"),
        (case("Unsqueeze", X, [1, -4]), "twice"),
        (case("Transpose", X, perm=[1, 0]), "every axis"),
        (case("Slice", X, [0], [1], [0], [0]), "step"),
        (case("Slice", X, [0]), "'ends' is missing"),
        (case("Expand", X, [5]), "do not broadcast"),
        (case("Tile", X, [LAST, LAST, 1]), "over the limit"),
        (case("Concat", X, rand(2, 4, 4), axis=0), "cannot be joined"),
        (case("Split", X, [1, 2], outputs=2), "does not add up"),
        (case("Pad", X, [0, FIRST, 0, 0, 0, 0]), "crop more"),
        (case("Pad", X, [0] * 6, mode="mirror"), "mirror"),
        (case("Pad", EMPTY, [0, 1, 0, 0, 0, 0], mode="edge"), "no elements"),
        (case("Gather", X, f32([0])), "int32 or int64"),
        (case("GatherND", X, ints([0, 0, 0, 0])), "more axes"),
        (case("ScatterND", X, ints([[0]]), rand(3)), "call for updates"),
        (case("TopK", X, [5], outputs=2), "k is 5"),
        (case("Range", 0, ints(5), 0), "delta is 0"),
        (case("DepthToSpace", rand(1, 3, 2, 2), blocksize=2), "do not divide"),
    ],
)
def test_a_malformed_node_is_refused_by_name(malformed, reason):
    check_refused(malformed, reason)


@pytest.mark.parametrize(
    "faulty",
    [
        case("Gather", X, ints([0, -77])),
        case("GatherElements", X, ints([[[-77]]])),
        case("GatherND", X, ints([0, -77])),
        case("ScatterElements", X, ints([[[-77]]]), rand(1, 1, 1)),
        case("ScatterND", X, ints([-77]), rand(3, 4)),
        case("TensorScatter", X, rand(2, 1, 4), ints([0, -77])),
        case("ReverseSequence", X, ints([1, -77, 1])),
    ],
)
def test_an_index_out_of_range_fails_the_run_and_is_given(faulty):
    check_refused(faulty, " -77 ", opset=24)
