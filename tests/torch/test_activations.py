"""Activation functions, their gradients, and quantisation with a zero point."""

import pytest
import torch
from torch.nn import functional

from table import ALL, CUBE, NUMBERS, Row, refused, table

aten = torch.ops.aten


def values(t):
    """More than one tile of values, with the points at which the functions change their form."""
    x = t(3, 203, low=-8, high=8).clone()
    x[:, :7] = torch.tensor([0, 0.5, -0.5, 3, -3, 1, 2]).to(t.dtype)
    return x


def with_nan(t):
    x = values(t)
    x[:, 7] = t.special()[0]
    return x


def forward(name, function, *parameters, **options):
    return Row(name, lambda t: [with_nan(t), *parameters], function, **options)


def backward(name, function, *parameters):
    return Row(name, lambda t: [t(3, 203), values(t), *parameters], function)


def gradient_of(function):
    return lambda dy, *inputs: torch.func.vjp(function, *inputs)[1](dy)[slice(None) if len(inputs) > 1 else 0]


def fast_gelu(x):
    return x * torch.sigmoid(1.702 * x)


def fake_quantize_per_tensor(x, scale, zero, enabled, low, high):
    if not enabled:
        return x, torch.ones_like(x, dtype=torch.bool)
    return aten.fake_quantize_per_tensor_affine_cachemask(x, scale.item(), zero.item(), low, high)


def scales(t, count):
    return [t(count, low=0.1, high=0.5, dtype=torch.float32), t(count, dtype=torch.int32)]


def quantize(x, scale, zero, dtype, _):
    limits = torch.iinfo(dtype)
    return ((x / scale).round() + (0 if zero is None else zero)).double().clamp(limits.min, limits.max).to(dtype)


test_operator = table(
    [
        forward("Relu", torch.relu, types=NUMBERS),
        forward("LeakyRelu", functional.leaky_relu, 0.1),
        forward("Threshold", functional.threshold, 1, 7, types=NUMBERS),
        forward("Elu", aten.elu, 1.5, 2, 0.7),
        forward("Celu", functional.celu, 1.5),
        forward("Sigmoid", torch.sigmoid, types=ALL),
        forward("LogSigmoid", functional.logsigmoid),
        forward("Silu", functional.silu),
        forward("FastGelu", fast_gelu),
        forward("Gelu", lambda x: functional.gelu(x, approximate="tanh")),
        forward("GeluV2", lambda x, _: functional.gelu(x), 0),
        forward("Mish", functional.mish),
        forward("Softplus", functional.softplus, 2, 3),
        forward("Hardsigmoid", functional.hardsigmoid),
        forward("Hardswish", functional.hardswish),
        forward("Hardtanh", functional.hardtanh, 0.5, 2, types=NUMBERS),
        forward("Hardshrink", functional.hardshrink, 0.5),
        forward("Softshrink", functional.softshrink, 0.5),
        Row("LogSigmoidForward", lambda t: [t(3, 4)], lambda x: (functional.logsigmoid(x), None)),
        Row("Prelu", lambda t: [t(2, 3, 4), t(3)], functional.prelu),
        Row("Prelu", lambda t: [t(), t(1)], functional.prelu),
        Row("Glu", lambda t: [t(3, 4, 5), -2], functional.glu),
        backward("SigmoidBackward", aten.sigmoid_backward),
        backward("TanhBackward", aten.tanh_backward),
        backward("ThresholdBackward", aten.threshold_backward, 0.5),
        backward("LeakyReluBackward", aten.leaky_relu_backward, 0.1, False),
        backward("LogSigmoidBackward", lambda dy, x, _: dy * torch.sigmoid(-x), None),
        backward("SiluBackward", aten.silu_backward),
        backward("FastGeluBackward", gradient_of(fast_gelu)),
        backward("GeluBackward", lambda dy, x: aten.gelu_backward(dy, x, approximate="tanh")),
        backward("GeluBackwardV2", lambda dy, x, _: aten.gelu_backward(dy, x), "none"),
        backward("MishBackward", aten.mish_backward),
        backward("SoftplusBackward", aten.softplus_backward, 2, 3),
        backward("HardsigmoidBackward", lambda dy, x: dy / 6 * (x.abs() < 3)),
        backward("HardswishBackward", aten.hardswish_backward),
        backward("HardswishBackwardV2", aten.hardswish_backward),
        backward("HardtanhBackward", aten.hardtanh_backward, -0.5, 2),
        backward("HardshrinkBackward", aten.hardshrink_backward, 0.5),
        backward("SoftshrinkBackward", aten.softshrink_backward, 0.5),
        *(
            Row("EluBackward", lambda t, it=it: [t(3, 203), 1.5, 2, 0.7, it, values(t)], aten.elu_backward)
            for it in [False, True]
        ),
        Row("LogitGrad", lambda t: [values(t) / 4, t(3, 203), -1], lambda x, dy, _: aten.logit_backward(dy, x)),
        Row("LogitGrad", lambda t: [values(t) / 4, t(3, 203), 0.1], lambda x, dy, eps: aten.logit_backward(dy, x, eps)),
        *(
            Row("PreluBackward", lambda t, n=n: [t(2, 3, 4), t(2, 3, 4), t(n)], gradient_of(functional.prelu))
            for n in [1, 3]
        ),
        Row("GluBackward", lambda t: [t(3, 2, 5), t(3, 4, 5), 1], aten.glu_backward),
        Row(
            "FakeQuantPerChannelAffineCachemask",
            lambda t: [t(2, 3, 4), *scales(t, 3), 1, -8, 7],
            aten.fake_quantize_per_channel_affine_cachemask,
            CUBE,
        ),
        *(
            Row(
                "FakeQuantPerTensorAffineCachemask",
                lambda t, on=on: [t(3, 4), *scales(t, 1), on, 0, 7],
                fake_quantize_per_tensor,
                CUBE,
            )
            for on in [0, 1]
        ),
        Row("Quantize", lambda t: [t(3, 4) * 30, *scales(t, 4), torch.int8, -1], quantize, CUBE),
        Row("Quantize", lambda t: [t(3, 4) * 30, scales(t, 1)[0], None, torch.int32, 0], quantize, CUBE),
    ]
)

X = torch.ones(2, 3)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("Silu", [X.int(), X], "self is DT_INT32"),
        ("GeluV2", [X, 2, X], "approximate is 2"),
        ("Glu", [X, 1, X], "must be even"),
        ("Prelu", [X, torch.ones(2), X], "weight has 2 elements"),
        ("Quantize", [X, torch.ones(2), None, torch.int8, 1, X.char()], "scales has 2 elements"),
    ],
)
def test_refusal(name, arguments, message):
    refused(name, *arguments, match=message)
