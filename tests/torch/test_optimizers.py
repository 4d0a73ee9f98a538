"""Operators on lists of tensors, the steps of optimisers, and loss scaling."""

import itertools
import math

import pytest
import torch

from client import call
from table import CUBE, Row, check, refused, table

SHAPES = [(3, 4), (), (2, 700), (0,)]


def members(t, **limits):
    return [t(*shape, **limits) for shape in SHAPES]


def positive(t):
    return members(t, low=0.5)


def foreach(name):
    return getattr(torch, f"_foreach_{name.lower()}")


def one(value):
    return None if value is None else torch.tensor(float(value))


def adam_w(x, mean, square, peak, gradient, step, rate, beta1, beta2, decay, eps, amsgrad, maximize):
    options = dict(lr=rate, beta1=beta1, beta2=beta2, weight_decay=decay, eps=eps, amsgrad=amsgrad, maximize=maximize)
    torch._fused_adamw_([x], [gradient], [mean], [square], [peak] if amsgrad else [], [step.float() + 1], **options)
    return x, mean, square, peak


def adam(*arguments):
    *states, steps, scale, found, rate, beta1, beta2, decay, eps, amsgrad, maximize = arguments
    options = dict(lr=rate, beta1=beta1, beta2=beta2, weight_decay=decay, eps=eps, amsgrad=amsgrad, maximize=maximize)
    torch._fused_adam_(*states, steps, grad_scale=scale, found_inf=found, **options)
    return states


def sgd(x, gradients, velocities, scale, decay, momentum, rate, dampening, nesterov, maximize, is_first):
    options = dict(weight_decay=decay, momentum=momentum, lr=rate, dampening=dampening, nesterov=nesterov)
    torch._fused_sgd_(x, gradients, velocities, maximize=maximize, is_first_step=is_first, grad_scale=scale, **options)
    return x, gradients, velocities


def adam_w_row(amsgrad, maximize):
    def arguments(t):
        states = [t(3, 700), t(3, 700), t(3, 700, low=0.1), t(3, 700, low=0.1) if amsgrad else None]
        return [*states, t(3, 700), torch.tensor([4]), 0.125, 0.875, 0.75, 0.25, 1e-3, amsgrad, maximize]

    return Row("ApplyAdamWV2", arguments, adam_w)


def adam_row(amsgrad, scale, found):
    def arguments(t):
        states = [members(t), members(t), members(t), positive(t), positive(t) if amsgrad else []]
        steps = [one(count) for count in [1, 2, 30, 4]]
        return [*states, steps, one(scale), one(found), 0.1, 0.9, 0.99, 0.2, 1e-3, amsgrad, amsgrad]

    return Row("FusedAdam", arguments, adam)


def sgd_row(momentum, scale, nesterov, is_first):
    def arguments(t):
        states = [members(t), members(t), members(t) if momentum else []]
        return [*states, one(scale), 0.25, momentum, 0.125, 0.375, nesterov, nesterov, is_first]

    return Row("FusedSgd", arguments, sgd)


UNARY = "Abs Neg Sign Sqrt Reciprocal Exp Expm1 Log Log2 Log10 Log1p Erf Erfc Sigmoid Sin Cos Tan Asin Acos Atan Sinh"
BINARY = ["Mul", "Div", "Maximum", "Minimum", "Pow"]
SCALARS = [2, 0.3, -1.5, 4]
ROUNDINGS = {1: "round", 2: "floor", 3: "ceil", 5: "trunc", 7: "frac"}

test_operator = table(
    [
        *(
            Row(f"Foreach{name}", lambda t: [members(t)], foreach(name), CUBE)
            for name in [*UNARY.split(), "Cosh", "Tanh"]
        ),
        *(Row(f"Foreach{name}List", lambda t: [positive(t), members(t)], foreach(name), CUBE) for name in BINARY),
        *(
            Row(f"Foreach{name}Scalar{form}", lambda t, y=y: [positive(t), y], foreach(name), CUBE)
            for name, (form, y) in itertools.product([*BINARY, "Add", "Sub"], [("V2", 0.7), ("List", SCALARS)])
        ),
        *(
            Row(
                f"Foreach{name}ListV2",
                lambda t: [members(t), members(t), 0.3],
                lambda x, y, by, name=name: foreach(name)(x, y, alpha=by),
            )
            for name in ["Add", "Sub"]
        ),
        *(
            Row(
                f"Foreach{name}Scalar{form}",
                lambda t, by=by: [members(t), members(t), positive(t), by],
                foreach(name),
                CUBE,
            )
            for name, (form, by) in itertools.product(
                ["Addcmul", "Addcdiv"], [("V2", 0.7), ("List", torch.tensor(SCALARS))]
            )
        ),
        *(
            Row(
                "ForeachRoundOffNumberV2",
                lambda t, mode=mode: [members(t), mode],
                lambda x, mode: foreach(ROUNDINGS[mode])(x),
            )
            for mode in ROUNDINGS
        ),
        *(Row("ForeachNorm", lambda t, p=p: [members(t)[:3], p], torch._foreach_norm) for p in [1, 2, math.inf]),
        Row("ForeachPowScalarAndTensor", lambda t: [1.5, members(t)], torch._foreach_pow),
        Row("ForeachLerpList", lambda t: [members(t), members(t), members(t)], torch._foreach_lerp),
        Row("ForeachLerpScalar", lambda t: [members(t), members(t), 0.1], torch._foreach_lerp),
        Row("ForeachCopy", lambda t: [members(t, dtype=torch.int32), members(t)], lambda source, _: source),
        Row("ForeachZeroInplace", lambda t: [members(t)], lambda x: [each * 0 for each in x]),
        adam_w_row(amsgrad=False, maximize=False),
        adam_w_row(amsgrad=True, maximize=True),
        adam_row(amsgrad=False, scale=None, found=None),
        adam_row(amsgrad=True, scale=4, found=0),
        adam_row(amsgrad=False, scale=4, found=1),
        sgd_row(momentum=0, scale=None, nesterov=False, is_first=False),
        sgd_row(momentum=0.75, scale=None, nesterov=False, is_first=True),
        sgd_row(momentum=0.75, scale=4, nesterov=True, is_first=False),
    ]
)


def test_adam_w_on_several_threads():
    states = [torch.rand(300_007, generator=torch.Generator().manual_seed(seed)) for seed in range(4)]
    options = [one(0), 0.125, 0.875, 0.75, 0.25, 1e-3, False, False]
    wanted = adam_w(*(each.clone() for each in states[:3]), None, states[3], *options)
    check("ApplyAdamWV2", [*states[:3], None, states[3], *options], wanted)


def test_lists_of_halves_need_no_workspace():
    x, y = [torch.ones(5000, dtype=torch.bfloat16)], [torch.ones(5000, dtype=torch.bfloat16)]
    assert call("ForeachAddcmulScalarV2", x, y, y, 0.5, x) == 0
    assert call("ForeachLerpScalar", x, y, 0.5, x) == 0


@pytest.mark.parametrize("dtype", CUBE)
@pytest.mark.parametrize(("last", "before", "after"), [(1, 0, 0), (1, 1, 1), (math.inf, 0, 1), (math.nan, 0, 1)])
def test_unscaling_finds_what_is_not_finite(dtype, last, before, after):
    gradients = [torch.ones(shape, dtype=dtype) for shape in SHAPES]
    gradients[2][-1, -1] = last
    wanted = [[each / 4 for each in gradients], torch.tensor([after])]
    check("ForeachNonFiniteCheckAndUnscale", [gradients, one(before)[None], one(0.25)], wanted)


@pytest.mark.parametrize(("scale", "steps", "found"), [(8, 0, 0), (8, 2, 0), (8, 2, 1), (3e38, 2, 0)])
def test_the_loss_scale_is_updated_in_place(scale, steps, found):
    states = [one(scale), torch.tensor(steps, dtype=torch.int32)]
    wanted = [each.clone() for each in states]
    torch._amp_update_scale_(*wanted, one(found), 2.0, 0.5, 3)
    check("AmpUpdateScale", [*states, one(found), 2.0, 0.5, 3, *states], wanted)


def test_refusals():
    x, y, z = (torch.ones(2) for _ in range(3))
    refused("ForeachMulList", [x, x], [x], [y, z], match="tensors2 has 1 members")
    refused("ForeachSqrt", [x, x], [y, torch.ones(3)], match=r"out\[1\] has shape")
    refused("ApplyAdamWV2", x, y, z, None, torch.ones(3), one(0), 1, 0, 0, 0, 0, False, False, match="grad has shape")
    refused("ApplyAdamWV2", x, y, z, None, x, one(0), 1, 0, 0, 0, 0, True, False, match="maxExpAvgSq")
