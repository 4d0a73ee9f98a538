"""Reductions, running totals, softmax and the losses."""

from itertools import combinations, product

import numpy as np
import pytest

from harness import AclError, random_array
from harness.cases import case, check_cases, check_refused, run_cases

NAMES = [
    f"Reduce{each}" for each in ["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSum", "LogSumExp"]
]
TYPES = [np.float32, np.float16, np.float64, np.int32, np.int64]
X = random_array(2, 3, 1, 4, 5)


def reduction(name, x, axes, **attributes):
    return case(name, x, np.int64(axes), constant=[1], **attributes)


def test_every_set_of_axes():
    sets = [axes for count in range(6) for axes in combinations(range(5), count)]
    check_cases(reduction("ReduceSum", X, axes, keepdims=keep) for axes in sets for keep in (0, 1))


def test_every_reduction_in_every_type():
    cases = []
    for name, dtype, axes in product(NAMES, TYPES, ([-1], [0], [0, 2])):
        x = random_array(2, 3, 4, dtype=dtype)
        cases.append(reduction(name, abs(x) + dtype(1) if "Log" in name else x, axes))
    for name, dtype in product(("ReduceMax", "ReduceMin"), (np.int8, np.uint8, np.uint32, np.uint64, np.bool_)):
        cases.append(reduction(name, random_array(9, 2, dtype=dtype), [1]))
    check_cases(cases)


def test_attribute_forms():
    x = abs(X)
    check_cases(
        [
            *(case(name, x, opset=opset, axes=[1, -1], keepdims=0) for name in NAMES for opset in (7, 11)),
            *(case(name, x[0, 0], opset=13) for name in NAMES),
            *(case(name, np.float32(2)) for name in NAMES),
            *(reduction(name, X, [], noop_with_empty_axes=1) for name in NAMES),
            case("ReduceSum", X, np.int64([1, 3])),
        ]
    )


def test_empty_reductions():
    shapes = [((2, 0, 3), [1]), ((2, 0, 3), [0]), ((0, 2, 3), [0, 2])]
    check_cases(
        reduction(name, np.zeros(shape, dtype), axes)
        for name, dtype, (shape, axes) in product(NAMES, (np.float32, np.int32), shapes)
    )


def test_long_rows_and_many_columns():
    x = random_array(3, 101, 263)
    names = ("ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2")
    check_cases(reduction(name, x, axes) for name in names for axes in ([0], [1], [2], [0, 1, 2]))
    tenths = np.full(1 << 20, 0.1, np.float32)
    check_cases([reduction("ReduceMean", tenths, [0], expected=[tenths[:1]])], tolerance=1e-7)


def test_extreme_values():
    big = np.int32([2**31 - 1, 2**31 - 1, 5])
    logits = np.float32([[1000, 1000], [-np.inf, -np.inf], [np.inf, 1], [np.nan, 1], [-np.inf, 2]])
    with_nan = np.float32([1, np.nan, *range(60)])
    check_cases(
        [
            *(case(name, x) for name in NAMES[:8] for x in (big, -big)),
            case("ReduceSum", np.int64([2**60 + 1, 2]), expected=[np.int64([2**60 + 3])]),
            reduction("ReduceLogSumExp", logits, [1]),
            *(case(name, with_nan, expected=[with_nan[1:2]]) for name in ("ReduceMax", "ReduceMin")),
        ]
    )


def test_arg_extremes():
    ties = random_array(4, 40, 3, dtype=np.int32)
    cases = []
    for name in ("ArgMax", "ArgMin"):
        for axis, keep, last in product((0, 1, -1), (0, 1), (0, 1)):
            cases.append(case(name, ties, axis=axis, keepdims=keep, select_last_index=last))
        cases += [case(name, random_array(5, 6, dtype=dtype)) for dtype in (*TYPES, np.int8, np.uint8, np.int16)]
        cases += [case(name, X, opset=7)]
    check_cases(cases)


def test_running_totals():
    cases = []
    for name in ("CumSum", "CumProd"):
        for axis, exclusive, reverse in product((0, 2, 3, -1), (0, 1), (0, 1)):
            cases.append(case(name, X, np.int64(axis), opset=26, exclusive=exclusive, reverse=reverse))
        cases += [case(name, random_array(3, 4, dtype=each), np.int32(1), constant=[1], opset=26) for each in TYPES]
    logits = np.float32([[-np.inf, -np.inf, 1, 900], [1, 2, np.inf, np.inf], [0, np.nan, 1, 2]])
    with np.errstate(all="ignore"):
        cases.append(case("LogCumSumExp", logits, opset=29, axis=1, expected=[np.logaddexp.accumulate(logits, 1)]))
    check_cases(cases)


def test_a_computed_axis_is_checked_in_the_run():
    with pytest.raises(AclError, match="axis 5 is out of range"):
        run_cases([case("CumSum", X, np.int64(5))])


def test_softmax_family():
    cases = []
    for name in ("Softmax", "LogSoftmax", "Hardmax"):
        cases += [case(name, X, opset=opset, axis=axis) for opset in (11, 13) for axis in range(-1, 5)]
        cases += [case(name, X, opset=7), case(name, X[:0]), case(name, np.float32([[1e4, 1e4, -np.inf, 9999]]))]
        cases += [case(name, random_array(3, 50, dtype=dtype)) for dtype in TYPES[:3]]
    check_cases(cases)


def test_losses():
    scores, weights = random_array(4, 5, 3), abs(random_array(5))
    labels = np.arange(12).reshape(4, 3) % 5
    cases = []
    for reduction, weighted, ignore in product(("none", "sum", "mean"), ((), (weights,)), ({}, {"ignore_index": 2})):
        operands, attributes = (scores, labels, *weighted), {"reduction": reduction, **ignore}
        cases.append(case("NegativeLogLikelihoodLoss", *operands, **attributes))
        cases.append(case("SoftmaxCrossEntropyLoss", *operands, outputs=2, **attributes))
    cases.append(case("SoftmaxCrossEntropyLoss", scores[..., 0], np.int64([0, -100, 4, 1]), ignore_index=-100))
    check_cases(cases)


@pytest.mark.parametrize(
    ("malformed", "cause"),
    [
        (reduction("ReduceSum", X, [5]), "axis 5"),
        (case("ReduceSum", X, np.float32([1]), constant=[1]), "expected integers"),
        (case("ReduceSum", X, keepdims=2), "keepdims must be 0 or 1"),
        (case("ReduceMean", X > 0), "bool"),
        (case("ArgMax", X[:0]), "is empty"),
        (case("CumSum", X, np.int64([0, 1])), "single integer"),
        (case("Softmax", np.float32(1)), "axis -1"),
        (case("NegativeLogLikelihoodLoss", X, np.int64([1])), "labels"),
        (case("SoftmaxCrossEntropyLoss", X, np.int64([1]), reduction="max"), "'max'"),
    ],
    ids=str,
)
def test_malformed_nodes_are_refused(malformed, cause):
    check_refused(malformed, cause)
