"""Unary, activation, binary, logical and cast operators."""

import math
from itertools import product

import numpy as np
import pytest
from ml_dtypes import bfloat16
from onnx import TensorProto
from onnx.helper import np_dtype_to_tensor_dtype

from harness import AclError, random_array
from harness.cases import by_either, case, check_cases, check_refused, run_cases

FLOATS = [np.float32, np.float16, np.float64]
SIGNED = [np.int8, np.int16, np.int32, np.int64]
INTEGERS = [*SIGNED, np.uint8, np.uint16, np.uint32, np.uint64]
NUMBERS = FLOATS + INTEGERS
SPECIAL = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, -2.5])
X = random_array(3, 7) * 2
WHOLE = random_array(3, 7, dtype=np.int32)

FUNCTIONS = (
    "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor IsInf IsNaN Log Neg Reciprocal Round Sign Sin "
    "Sinh Sqrt Tan Tanh"
)
ACTIVATIONS = [
    *((name, {}) for name in ("Relu", "Sigmoid", "HardSwish", "Mish", "Softplus", "Softsign", "Gelu", "Shrink")),
    *product(("Elu", "Celu", "Selu", "LeakyRelu", "ThresholdedRelu", "HardSigmoid", "Swish"), ({}, {"alpha": 0.3})),
    ("Gelu", {"approximate": "tanh"}),
    ("HardSigmoid", {"beta": 0.6}),
    ("Selu", {"gamma": 3.0}),
    ("Shrink", {"bias": 1.5, "lambd": 1.0}),
]


def pair(dtype):
    """Operands that broadcast; the second has no zeros."""
    right = random_array(7, dtype=dtype, seed=1)
    return random_array(3, 7, dtype=dtype), np.where(right == 0, dtype(3), right)


def test_functions():
    samples = [SPECIAL, np.float32(0.75), X[:0], *(X.astype(dtype) for dtype in FLOATS)]
    check_cases(case(name, x) for name in FUNCTIONS.split() for x in samples)


def test_functions_of_integers():
    check_cases(
        [
            *(case(name, random_array(9, dtype=dtype)) for name in ("Abs", "Sign", "Shrink") for dtype in INTEGERS),
            *(
                case(name, dtype([np.iinfo(dtype).min, -3, 0, 4]))
                for name in ("Neg", "Abs", "Relu")
                for dtype in SIGNED
            ),
            *(case("BitwiseNot", random_array(9, dtype=dtype)) for dtype in INTEGERS),
            case("Not", X > 0),
            case("IsInf", SPECIAL, detect_negative=0),
            case("IsInf", SPECIAL, detect_positive=0),
        ]
    )


def test_activations():
    samples = [X, X.astype(np.float16), np.float32([-200, -30, 30, 200])]
    check_cases(case(name, x, opset=28, **attributes) for name, attributes in ACTIVATIONS for x in samples)


def test_float64_and_bfloat16_keep_their_precision():
    x = X.astype(np.float64)
    gelu = x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)))
    exact = {"Gelu": gelu, "Sigmoid": 1 / (1 + np.exp(-x)), "Softplus": np.logaddexp(x, 0), "Asinh": np.arcsinh(x)}
    check_cases((case(name, x, expected=[y]) for name, y in exact.items()), tolerance=1e-14)
    check_cases(case(name, x.astype(bfloat16), opset=22, expected=[y.astype(bfloat16)]) for name, y in exact.items())


def test_the_newest_functions():
    tiny, value = np.float32([1e-8, -1e-8]), random_array(3, 7, seed=1)
    check_cases([case(name, tiny, opset=29, expected=[tiny]) for name in ("Expm1", "Log1p")], tolerance=1e-9)
    (gelu,), (swish,) = by_either(case("Gelu", X, approximate="tanh")), by_either(case("Swish", X, opset=24, alpha=0.5))
    check_cases(
        [
            case("GeGLU", X, value, opset=29, approximate="tanh", expected=[gelu * value]),
            case("SwiGLU", X, value, opset=29, alpha=0.5, expected=[swish * value]),
        ]
    )


def test_clip_and_prelu():
    low, high = np.float32(-0.5), np.float32(1)
    bounds = [(), (low,), (None, high), (low, high), (high, low), (np.float32(np.nan), high)]
    check_cases(
        [
            *(case("Clip", SPECIAL[3:], *each) for each in bounds),
            case("Clip", SPECIAL),
            case("Clip", SPECIAL, low, high, constant=[1, 2]),
            *(case("Clip", random_array(9, dtype=dtype), dtype(1), dtype(5)) for dtype in NUMBERS),
            case("Clip", np.int64([2**60 + 1, 2**60 + 5]), None, np.int64(2**60 + 3)),
            case("Clip", X, opset=7, min=-1.0, max=0.5),
            case("Clip", X, opset=10, max=0.5),
            *(case("PRelu", *pair(dtype)) for dtype in (*FLOATS, np.int32, np.int64, np.uint32)),
            case("PRelu", random_array(2, 3, 4, 5), random_array(3, 1, 1), opset=7),
        ]
    )


def test_binary_operators_in_every_type():
    names = "Add Sub Mul Div Max Min Equal Less LessOrEqual Greater GreaterOrEqual"
    bitwise = ("BitwiseAnd", "BitwiseOr", "BitwiseXor")
    check_cases(
        [
            *(case(name, *pair(dtype)) for name in names.split() for dtype in NUMBERS),
            *(case(name, SPECIAL[:, None], SPECIAL) for name in names.split()),
            *(case(name, *pair(dtype)) for name in bitwise for dtype in INTEGERS),
            *(case(name, X > 0, X[0] > 1) for name in ("And", "Or", "Xor", "Equal")),
            *(case("Mod", *pair(dtype), fmod=1) for dtype in NUMBERS),
            *(case("Mod", *pair(dtype)) for dtype in INTEGERS),
            *(case("Where", X > 0, *pair(dtype)) for dtype in NUMBERS),
        ]
    )


def test_integers_wrap_around():
    cases = []
    for dtype in INTEGERS:
        ends = dtype([np.iinfo(dtype).min, np.iinfo(dtype).max])
        cases += [case(name, ends, ends[:, None]) for name in ("Add", "Sub", "Mul")]
    for dtype in SIGNED:
        least = dtype([np.iinfo(dtype).min])
        cases += [case("Div", least, dtype(-1), expected=[least]), case("Mod", least, dtype(-1), expected=[dtype([0])])]
    check_cases(cases)


def test_floored_modulo_of_floats():
    with np.errstate(all="ignore"):
        expected = np.mod(SPECIAL[:, None], SPECIAL)
    [got] = run_cases([case("Mod", SPECIAL[:, None], SPECIAL, opset=28)])
    np.testing.assert_array_equal(got, expected)
    np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))


def test_shifts():
    cases = []
    for dtype, (direction, shift) in product(INTEGERS, (("LEFT", np.left_shift), ("RIGHT", np.right_shift))):
        x, by = random_array(9, 1, dtype=dtype), np.int64([0, 1, 7, 8, 31, 63, 64, 100, -1]).astype(dtype)
        cases.append(case("BitShift", x, by, opset=28, direction=direction, expected=[shift(x, by)]))
    check_cases(cases)


def test_powers():
    bases, exponents = [*FLOATS, np.int32, np.int64], [np.float32, np.float64, np.int32, np.int64]
    check_cases(
        [
            *(case("Pow", base([[1], [2], [5]]), exponent([0, 1, 3])) for base in bases for exponent in exponents),
            *(case("Pow", SPECIAL, np.float32(power), constant=[1]) for power in (2, 3, 0.5, -1)),
            case("Pow", X, np.int64([[[2]]]), constant=[1]),
            case("Pow", SPECIAL[:, None], SPECIAL, opset=7),
            case("Pow", np.int32([2, 1, -1, -1]), np.int32([-1, -2, -3, -4])),
            case("Pow", np.int64([3]), np.uint8([39]), expected=[np.int64([3**39])]),
        ]
    )


def test_variadic_operators():
    operands = [X, random_array(7), random_array(2, 1, 1), np.float32(0.1)]
    check_cases(case(name, *operands[:count]) for name in ("Sum", "Mean", "Max", "Min") for count in range(1, 5))


def test_broadcasting():
    generator = np.random.default_rng(0)
    shapes = [((0, 3), (1, 3)), ((), ()), ((1,), (2, 0)), ((300, 301), (301,)), ((70, 1025), (70, 1)), ((70001,), ())]
    for _ in range(80):
        dims = generator.choice([1, 2, 3, 5, 11], generator.integers(1, 6))
        shapes.append([np.where(generator.random(len(dims)) < 0.4, 1, dims)[start:] for start in (0, len(dims) // 3)])
    cases = []
    for number, (left, right) in enumerate(shapes):
        dtype = (np.float32, np.int8, np.int16, np.int64)[number % 4]
        a, b = random_array(*left, dtype=dtype), random_array(*right, dtype=dtype, seed=1)
        cases += [case("Sub", a, b, expected=[a - b]), case("Where", b > 0, a, b, expected=[np.where(b > 0, a, b)])]
    check_cases(cases)


def test_casts_between_all_types():
    types = [*NUMBERS, np.bool_, bfloat16]
    cases = []
    for source, target in product(types, types):
        x = np.float32([0, 0.4, 1, 2.5, 3.7, 100]).astype(source)
        to, expected = np_dtype_to_tensor_dtype(np.dtype(target)), [x.astype(target)]
        cases += [case("Cast", x, to=to, expected=expected), case("CastLike", x, expected[0], expected=expected)]
    check_cases(cases, tolerance=0)


def test_casts_at_the_edges():
    big = np.int64([-1, 2**40 + 300, -(2**63), 2**63 - 1, 2**60 + 2**36 + 1])
    check_cases(
        [
            *(case("Cast", big, to=np_dtype_to_tensor_dtype(np.dtype(dtype))) for dtype in NUMBERS),
            *(case("Cast", np.float32([-1.5, 300]), to=np_dtype_to_tensor_dtype(np.dtype(each))) for each in INTEGERS),
            case("Cast", np.uint64([2**64 - 1]), to=TensorProto.FLOAT),
            case("Cast", SPECIAL, to=TensorProto.BOOL),
            case("Cast", np.float32([65519, 65520, 1e-7, 2049, 2051, np.nan]), to=TensorProto.FLOAT16),
            case("BitCast", X, opset=26, to=TensorProto.INT32, expected=[X.view(np.int32)]),
        ],
        tolerance=0,
    )


@pytest.mark.parametrize("name", ["Div", "Mod"])
def test_integer_division_by_zero_fails_the_run(name):
    with pytest.raises(AclError, match="division by zero"):
        run_cases([case(name, np.int32([1, 2]), np.int32([1, 0]))])


@pytest.mark.parametrize(
    ("malformed", "cause"),
    [
        (case("Add", X, X.T), "do not broadcast"),
        (case("Add", X, WHOLE), "one element type"),
        (case("Add", X), "takes 2"),
        (case("Relu", X, X), "takes 1"),
        (case("Sqrt", WHOLE), "int32"),
        (case("And", X, X), "float32"),
        (case("BitwiseOr", X, X), "expected integers"),
        (case("Where", X, X, X), "must be bool"),
        (case("Clip", X, X), "single value"),
        (case("Gelu", X, approximate="fast"), "'fast'"),
        (case("Mod", X, X, fmod=2), "fmod"),
        (case("BitShift", WHOLE, WHOLE), "direction"),
        (case("Cast", X, to=TensorProto.STRING), "not supported"),
        (case("BitCast", X, opset=26, to=TensorProto.INT8), "width"),
        (case("SwiGLU", X, X[0], opset=28), "one type and shape"),
    ],
    ids=str,
)
def test_malformed_nodes_are_refused(malformed, cause):
    check_refused(malformed, cause)
