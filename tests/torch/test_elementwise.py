"""Element-wise arithmetic, comparisons, logic and assignment."""

import math

import pytest
import torch

from table import ALL, FLOATS, INTEGERS, NUMBERS, Row, check, refused, table

INTEGERS_AND_BOOL = [*INTEGERS, torch.bool]


def values(t):
    """Ordinary values, and for floats the special ones."""
    return torch.cat([t(31), t(14, low=-1, high=1), t.special()]).reshape(-1, 9) if t.variant != "empty" else t(6, 9)


def pairs(t):
    """Two operands that broadcast, in which each special value meets each other."""
    return [values(t)[..., None], t.special()] if t.variant in ("", "strided") else [t(3, 4), t(4)]


def divisors(t, *shape):
    return t(*shape, low=1, high=3) * (-1 if t.dtype.is_signed else 1)


def quotients(t):
    return pairs(t) if t.dtype.is_floating_point else [t(3, 8, low=-9, high=9), divisors(t, 8)]


def with_alpha(function):
    return lambda x, y, alpha: function(x, y, alpha=alpha)


def with_mode(x, y, mode):
    return torch.div(x, y, rounding_mode=[None, "trunc", "floor"][mode])


REAL = "Exp Exp2 Expm1 Log Log2 Log10 Log1p Sqrt Rsqrt Reciprocal Erf Erfc Erfinv Sin Cos Tan Asin Acos Atan Sinh Cosh"
UNARY = [
    *((name, getattr(torch, name.lower()), ALL) for name in [*REAL.split(), "Tanh", "Asinh", "Acosh", "Atanh", "Sinc"]),
    *((name, getattr(torch, name.lower()), NUMBERS) for name in ["Floor", "Ceil", "Trunc", "Round", "Abs", "Neg"]),
    *((name, getattr(torch, name.lower()), ALL) for name in ["Sign", "Signbit", "IsFinite", "IsPosInf", "IsNegInf"]),
    ("Frac", torch.frac, FLOATS),
    ("AngleV2", torch.angle, ALL),
    ("LogicalNot", torch.logical_not, [torch.bool, *NUMBERS]),
    ("BitwiseNot", torch.bitwise_not, INTEGERS_AND_BOOL),
]
# The form for two tensors, the form for a scalar, PyTorch's function, and the types.
BINARY = [
    ("Mul", "Muls", torch.mul, ALL),
    ("Div", "Divs", torch.div, ALL),
    ("Maximum", "", torch.maximum, ALL),
    ("Minimum", "", torch.minimum, ALL),
    ("ClampMinTensor", "ClampMin", torch.clamp_min, NUMBERS),
    ("ClampMaxTensor", "ClampMax", torch.clamp_max, NUMBERS),
    ("Atan2", "", torch.atan2, ALL),
    ("LogAddExp", "", torch.logaddexp, FLOATS),
    ("LogAddExp2", "", torch.logaddexp2, FLOATS),
    ("XLogYTensor", "XLogYScalarOther", torch.xlogy, ALL),
    ("PowTensorTensor", "PowTensorScalar", torch.pow, NUMBERS),
    ("Gcd", "", torch.gcd, INTEGERS),
    ("LeftShift", "LeftShifts", torch.bitwise_left_shift, INTEGERS),
    ("RightShift", "", torch.bitwise_right_shift, INTEGERS),
    *(
        (f"{n}Tensor", f"{n}Scalar", getattr(torch, n.lower()), [torch.bool, *NUMBERS])
        for n in ["Eq", "Ne", "Lt", "Le", "Gt", "Ge"]
    ),
    *(
        (f"Logical{n}", "", getattr(torch, f"logical_{n.lower()}"), [torch.bool, *NUMBERS])
        for n in ["And", "Or", "Xor"]
    ),
    *(
        (f"Bitwise{n}Tensor", f"Bitwise{n}Scalar", getattr(torch, f"bitwise_{n.lower()}"), INTEGERS_AND_BOOL)
        for n in ["And", "Or", "Xor"]
    ),
]
DIVISIONS = [
    ("FloorDivide", "FloorDivides", torch.floor_divide),
    ("RemainderTensorTensor", "RemainderTensorScalar", torch.remainder),
    ("FmodTensor", "FmodScalar", torch.fmod),
]
SUMS = [("Add", torch.add), ("Sub", torch.sub), ("Rsub", torch.rsub)]

test_operator = table(
    [
        *(Row(name, lambda t: [values(t)], function, types) for name, function, types in UNARY),
        *(Row(name, pairs, function, types) for name, _, function, types in BINARY),
        *(Row(name, lambda t: [values(t), 2], function, types) for _, name, function, types in BINARY if name),
        *(Row(name, quotients, function, NUMBERS) for name, _, function in DIVISIONS),
        *(Row(name, lambda t: [values(t), 2], function, NUMBERS) for _, name, function in DIVISIONS),
        *(Row(name, lambda t: [*pairs(t), 2], with_alpha(function), NUMBERS) for name, function in SUMS),
        *(Row(f"{name}s", lambda t: [values(t), 1.5, 2], with_alpha(function), NUMBERS) for name, function in SUMS),
        *(Row("DivMod", lambda t, mode=mode: [*quotients(t), mode], with_mode, NUMBERS) for mode in range(3)),
        *(Row("DivMods", lambda t, mode=mode: [values(t), 2, mode], with_mode, NUMBERS) for mode in range(3)),
        *(Row("PowTensorScalar", lambda t, y=y: [values(t), y], torch.pow, ALL) for y in [0.5, -0.5, -1.0, 1.3, 3]),
        *(
            Row("Logit", lambda t, eps=eps: [values(t), eps], lambda x, e: x.logit(e if e > 0 else None))
            for eps in [-1, 0.1]
        ),
        *(Row("RoundDecimals", lambda t, n=n: [t(3, 4) * 20, n], lambda x, n: x.round(decimals=n)) for n in [-1, 0, 1]),
        Row("Add", lambda t: [t(3, 4), t(4), True], with_alpha(torch.add), [torch.bool]),
        Row("Mul", lambda t: [t(), t()], torch.mul, ALL),
        Row("Mul", lambda t: [t(70, 1001), t(1001, dtype=torch.float32)], torch.mul, [torch.float32, torch.int8]),
        Row("AddV3", lambda t: [2, t(3, 4), 3], lambda x, y, alpha: x + alpha * y, NUMBERS),
        Row("AddRelu", lambda t: [t(3, 4), t(4), 2], lambda x, y, alpha: (x + alpha * y).relu(), NUMBERS),
        Row("PowScalarTensor", lambda t: [1.1, values(t)], torch.pow, NUMBERS),
        Row("XLogYScalarSelf", lambda t: [0, values(t)], torch.xlogy),
        Row("RemainderScalarTensor", lambda t: [7, divisors(t, 3, 4)], torch.remainder, NUMBERS),
        Row("EqScalar", lambda t: [torch.tensor([0.1, 0.2], dtype=t.dtype), 0.1], torch.eq, without="widen"),
        Row("IsClose", lambda t: [*pairs(t), 0.25, 0.125, True], torch.isclose, ALL),
        Row("NanToNum", lambda t: [values(t), 1, 2, 3], torch.nan_to_num, ALL),
        Row("Clamp", lambda t: [values(t), 0.5, 2], torch.clamp, NUMBERS),
        Row("Clamp", lambda t: [values(t), None, 2], torch.clamp, NUMBERS),
        Row("ClampTensor", lambda t: [*pairs(t), t(1)], torch.clamp, NUMBERS),
        Row("Addcmul", lambda t: [t(3, 4), t(4), t(3, 1), 2], lambda x, y, z, v: x.addcmul(y, z, value=v), NUMBERS),
        Row("Addcdiv", lambda t: [t(3, 4), t(4), t(3, 1), 0.3], lambda x, y, z, v: x.addcdiv(y, z, value=v)),
        Row("Lerp", lambda t: [t(3, 4), t(4), t(3, 1)], torch.lerp),
        Row("Lerps", lambda t: [t(3, 4), t(4), 0.1], torch.lerp),
        Row("MaskedScale", lambda t: [t(3, 4), t.mask(3, 4).byte(), 1.1], lambda x, mask, by: x * mask * by),
        Row("SWhere", lambda t: [t.mask(3, 1), t(3, 4), t(4)], torch.where, ALL),
        *(Row("Cast", lambda t, to=to: [t(3, 4, low=0), to], torch.Tensor.to, ALL, without="widen") for to in ALL),
        Row("InplaceCopy", lambda t: [t(3, 4), t(3, 4)], torch.Tensor.copy_, ALL),
        Row("InplaceCopy", lambda t: [t(3, 4), t(4, low=0, dtype=torch.float32)], torch.Tensor.copy_, ALL),
        Row("InplaceZero", lambda t: [t(3, 4)], torch.Tensor.zero_, ALL),
        Row("InplaceOne", lambda t: [t()], torch.ones_like, ALL),
        Row("InplaceFillScalar", lambda t: [t(3, 700), 2.5], torch.Tensor.fill_, ALL),
        Row("InplaceFillTensor", lambda t: [t(3, 4), t(dtype=torch.int64, low=0)], torch.Tensor.fill_, ALL),
        *(
            Row(
                "InplaceFillDiagonal",
                lambda t, dims=dims, wrap=wrap: [t(*dims), 9, wrap],
                torch.Tensor.fill_diagonal_,
                ALL,
            )
            for dims, wrap in [((8, 3), True), ((8, 3), False), ((2, 7), True), ((3, 3, 3), False)]
        ),
        Row("InplaceMaskedFillScalar", lambda t: [t(3, 4), t.mask(4), 5], torch.masked_fill, ALL),
        Row("InplaceMaskedFillTensor", lambda t: [t(3, 4), t.mask(4), t()], torch.masked_fill, ALL),
    ]
)


def test_a_comparison_is_stored_in_any_type():
    x = torch.tensor([-1.0, 2.0])
    check("GtScalar", [x, 0, torch.empty(2)], [x > 0])
    check("InplaceLtTensor", [x.clone(), -x], [x < -x])


def test_a_factor_is_not_rounded_to_a_half():
    x = torch.tensor([2.0**-10], dtype=torch.float16)
    check("Muls", [x, 2.0**20, torch.empty_like(x)], [torch.tensor([1024.0])])


def test_large_integers_keep_their_digits():
    x = torch.tensor([2**60, 2**60 + 1])
    check("EqScalar", [x, 2**60 + 1, torch.empty(2, dtype=torch.bool)], [x % 2 == 1])
    check("InplaceFillScalar", [x, 2**60 + 3], [torch.full([2], 2**60 + 3)])


def test_erfinv_is_accurate_near_its_poles_and_near_zero():
    x = torch.tensor([1 - 2**-53, 1 - 1e-10, -0.999, 1e-9], dtype=torch.float64)
    wanted = torch.special.ndtri((1 - x.abs()) / 2).abs().copysign(x) / math.sqrt(2)
    check("Erfinv", [x, torch.empty_like(x)], [wanted])


FLOAT, INT, BOOL = torch.ones(2), torch.ones(2, dtype=torch.int32), torch.ones(2, dtype=torch.bool)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("Mul", [FLOAT, torch.ones(3), FLOAT], "self and other"),
        ("InplaceMul", [FLOAT, torch.ones(3, 2)], "selfRef has shape"),
        ("Sqrt", [INT, INT], "out is DT_INT32"),
        ("Sub", [BOOL, BOOL, 1, BOOL], "self is DT_BOOL"),
        ("BitwiseAndScalar", [INT, 1.5, INT], "other is DT_DOUBLE"),
        ("PowTensorScalar", [INT, -1, INT], "exponent is -1"),
        ("DivMod", [INT, INT, 3, INT], "mode is 3"),
        ("Clamp", [FLOAT, None, None, FLOAT], "min and max"),
        ("SWhere", [FLOAT, FLOAT, FLOAT, FLOAT], "condition is DT_FLOAT"),
        ("InplaceCopy", [FLOAT, torch.ones(3)], "src of shape"),
        ("InplaceFillTensor", [FLOAT, FLOAT], "value has shape"),
        ("InplaceFillDiagonal", [FLOAT, 1, False], "selfRef"),
    ],
)
def test_refusal(name, arguments, message):
    refused(name, *arguments, match=message)
