"""Matrix products, in floats and in integers."""

from itertools import product

import numpy as np
import pytest

from harness import random_array as rand
from harness.cases import by_float32, by_reference, case, check_cases, check_refused

SHAPES = [
    ((3, 4), (4, 5)),
    ((4,), (4,)),
    ((4,), (2, 4, 5)),
    ((2, 3, 4), (4,)),
    ((2, 1, 3, 4), (5, 4, 2)),
    ((3, 4), (2, 3, 4, 1)),
    ((9, 131), (131, 259)),
    ((0, 4), (4, 5)),
    ((3, 0), (0, 5)),
]

EQUATIONS = [
    ("ij,jk->ik", (3, 4), (4, 5)),
    ("ij,jk", (3, 4), (4, 5)),
    ("bA", (3, 4)),
    ("ii", (3, 3)),
    ("iji->ji", (3, 2, 3)),
    ("iii->i", (3, 3, 3)),
    ("...ii ->...i", (2, 3, 3)),
    ("ij->", (3, 4)),
    ("i,j->ji", (3,), (4,)),
    ("i,i", (3,), (3,)),
    ("ij,ij->ij", (3, 1), (1, 4)),
    ("ij,jk->ik", (3, 1), (4, 5)),
    ("ab,cd->ad", (2, 3), (4, 5)),
    ("bhqd,bhkd->bhqk", (2, 3, 4, 5), (2, 3, 6, 5)),
    ("bmchw,bnmc->bmhwn", (2, 3, 4, 2, 3), (2, 5, 3, 4)),
    ("...ij,...jk->...ik", (2, 1, 3, 4), (5, 4, 2)),
    ("i...j,j", (2, 3, 1, 4), (4,)),
    ("ij,jk,kl,j->li", (2, 3), (3, 4), (4, 5), (3,)),
    (",i->i", (), (3,)),
    ("ij,jk->ik", (3, 0), (0, 2)),
]


def by_numpy(only, opset):
    operands = only.operands
    result = np.einsum(only.attributes["equation"], *operands) if only.op_type == "Einsum" else np.matmul(*operands)
    return [np.asarray(result)]


def bytes_of(*shape, dtype=np.uint8, seed=0):
    return np.random.default_rng([seed, *shape]).integers(0, 256, shape).astype(dtype)


def scales(*shape, around):
    return np.asarray(around * np.exp(rand(*shape) / 4), np.float32)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.float64, np.int32, np.int64, np.uint32, np.uint64])
def test_matmul(dtype):
    operands = [(rand(*left, dtype=dtype), rand(*right, dtype=dtype)) for left, right in SHAPES]
    check_cases([case("MatMul", *pair, constant=constant) for pair in operands for constant in ([], [1])], 13, by_numpy)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.uint8])
def test_einsum(dtype):
    cases = [
        case("Einsum", *(rand(*shape, dtype=dtype, seed=seed) for seed, shape in enumerate(shapes)), equation=equation)
        for equation, *shapes in EQUATIONS
    ]
    check_cases(cases, oracle=by_numpy)


@pytest.mark.parametrize("opset", [7, 13])
def test_gemm(opset):
    cases = [
        case(
            "Gemm",
            rand(4, 4),
            rand(4, 4, seed=1),
            rand(*bias),
            constant=constant,
            transA=a,
            transB=b,
            alpha=0.5,
            beta=2.0,
        )
        for a, b, bias, constant in product((0, 1), (0, 1), ((), (4,), (4, 1), (4, 4)), ([], [1, 2]))
    ]
    cases.append(case("Gemm", rand(3, 4), rand(4, 5), np.full(5, np.nan, np.float32), beta=0.0))
    check_cases(cases, opset)


def test_integer_gemm_and_determinants():
    integers = [rand(*shape, dtype=np.int32) for shape in ((3, 4), (4, 5), (5,))]
    cases = [case("Gemm", *integers, alpha=alpha) for alpha in (1.0, -2.0, 0.5)]
    matrices = [rand(1, 1), rand(5, 5), rand(2, 3, 4, 4, dtype=np.float64), np.ones((3, 3), np.float32), rand(0, 2, 2)]
    cases += [case("Det", each) for each in (*matrices, np.eye(4, dtype=np.float16)[[1, 0, 2, 3]])]
    check_cases(cases, oracle=by_float32)


def test_newest_products():
    choices = np.array([[0, 2], [1, 1], [2, 0]])
    cases = [
        case("Gemm", rand(2, 4, 3), rand(5, 4), rand(3, 1), transA=1, transB=1),
        case("Gemm", rand(4), rand(4, 5), transA=1),
        case("GroupedMatMul", rand(3, 20), rand(3, 20, 5), choices),
        case("GroupedMatMul", rand(3, 20), rand(3, 5, 20), choices.astype(np.int32), rand(3, 5), transB=1),
    ]
    check_cases(cases, 29, by_reference)


def test_bit_packing():
    codings = [
        ({"bits": 3}, 8),
        ({"bits": 8}, 256),
        ({"radix": 3, "group_size": 5}, 3),
        ({"radix": 7, "group_size": 22}, 7),
    ]
    cases = []
    for (coding, radix), axis, word in product(codings, (1, -1), (2, 12)):
        codes = (bytes_of(2, 31, 9, dtype=int) % radix).astype(np.uint8)
        packing = case("Pack", codes, axis=axis, output_type=word, **coding)
        packed, count = by_reference(packing, 29)[0], np.array(codes.shape[axis])
        cases += [packing, case("Unpack", packed, count, constant=[1], axis=axis, **coding)]
    check_cases(cases, 29, by_reference)


def by_integers(only, opset):
    left, right, left_zero, right_zero = (each.astype(np.int64) for each in only.operands)
    return [((left - left_zero.reshape(-1, 1)) @ (right - right_zero)).astype(np.int32)]


@pytest.mark.parametrize("constant", [[], [1, 3]])
def test_integer_products_are_exact(constant):
    cases = [
        case(
            "MatMulInteger",
            bytes_of(2, 3, depth, dtype=left),
            bytes_of(depth, 5, dtype=right),
            bytes_of(*rows, dtype=left),
            bytes_of(*columns, dtype=right, seed=1),
            constant=constant,
        )
        for left, right in product((np.uint8, np.int8), repeat=2)
        for depth, rows, columns in [(7, (), ()), (300, (3,), (5,)), (3001, (), (5,))]
    ]
    # Sums on either side of the largest integer that float32 holds.
    for depth, dtype, weight in [(258, np.uint8, 255), (259, np.uint8, 255), (517, np.int8, 127), (519, np.int8, -127)]:
        extremes = np.full((1, depth), 255, np.uint8), np.full((depth, 2), weight, dtype)
        cases.append(case("MatMulInteger", *extremes, np.uint8(0), dtype(0), constant=constant))
    check_cases(cases, oracle=by_integers)


@pytest.mark.parametrize("constant", [[], range(1, 9)])
def test_quantized_layers(constant):
    image, zero, scale = bytes_of(2, 40, 7, 6), np.uint8(120), np.float32(0.02)
    cases = [
        case("ConvInteger", image, bytes_of(6, 40, 3, 3), zero, np.uint8(131), constant=constant, pads=[1, 1, 1, 1]),
        case("ConvInteger", image, bytes_of(6, 20, 1, 2), constant=constant, group=2, strides=[2, 1]),
    ]
    for channels, group in product(((), (40,)), (1, 40)):
        weights = bytes_of(40, 40 // group, 3, 3), scales(*channels, around=0.01), np.full(channels, 128, np.uint8)
        operands = image, scale, zero, *weights, np.float32(0.3), zero, 99 * rand(40, dtype=np.int32)
        cases.append(case("QLinearConv", *operands, constant=constant, group=group, pads=[1, 0, 1, 2]))
    for columns in ((), (5,)):
        weights = bytes_of(6, 5), scales(*columns, around=0.01), bytes_of(*columns)
        cases.append(case("QLinearMatMul", image, scale, zero, *weights, np.float32(0.04), zero, constant=constant))
    check_cases(cases)


@pytest.mark.parametrize(
    ("malformed", "cause"),
    [
        (case("MatMul", rand(3, 4), rand(5, 4)), "inner dims"),
        (case("MatMul", rand(), rand(1)), "scalar"),
        (case("MatMul", rand(2, 3, 4), rand(3, 4, 5)), "broadcast"),
        (case("MatMul", rand(3, 4), rand(4, 5, dtype=np.float64)), "one element type"),
        (case("Gemm", rand(1, 4), rand(4, 5), rand(3, 5)), "does not broadcast"),
        (case("Einsum", rand(3, 4), equation="ijk"), "do not fit"),
        (case("Einsum", rand(3, 4), equation="ij->ik"), "output subscripts"),
        (case("Einsum", rand(3, 4), equation="ii"), "where another has"),
        (case("Einsum", rand(3, 4), equation="i.j"), "letters"),
        (case("Det", rand(3, 4)), "square"),
        (case("Pack", bytes_of(4), radix=256, group_size=8), "63 bits"),
        (case("Unpack", bytes_of(4), np.array(2), constant=[1], bits=4), "take 1 words"),
        (case("GroupedMatMul", rand(1, 4), rand(2, 4, 5), np.array([[-1]])), "out of range"),
        (case("MatMulInteger", rand(3, 4), bytes_of(4, 5)), "int8 or uint8"),
        (case("MatMulInteger", bytes_of(3, 4), bytes_of(4, 5), None, bytes_of(4)), "does not fit"),
    ],
    ids=str,
)
def test_refusals(malformed, cause):
    check_refused(malformed, cause, 29)
