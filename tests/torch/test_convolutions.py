"""Convolutions and their gradients."""

import pytest
import torch
import torch.nn.functional as F

from table import ALL, CUBE, OUT, Row, Samples, check, refused, table

aten = torch.ops.aten
EVERY = [True] * 3
# The input, the weights, and the stride, padding, dilation, transposed, output padding and groups.
CASES = [
    ((5, 3, 9, 8), (4, 3, 3, 3), [1, 1], [1, 1], [1, 1], False, [0, 0], 1),
    ((2, 3, 41, 70), (70, 3, 7, 7), [2, 2], [3, 3], [1, 1], False, [0, 0], 1),
    ((9, 70, 7, 7), (33, 70, 3, 3), [1, 1], [1, 1], [1, 1], False, [0, 0], 1),
    ((2, 8, 10, 11), (6, 4, 1, 1), [2, 3], [0, 1], [1, 1], False, [0, 0], 2),
    ((2, 70, 9, 30), (140, 1, 3, 3), [1, 2], [2, 0], [2, 1], False, [0, 0], 70),
    ((1, 2, 40), (520, 2, 4), [4], [9], [6], False, [0], 1),
    ((2, 2, 5, 6, 7), (3, 2, 2, 3, 2), [2, 1, 3], [1, 0, 1], [2, 1, 1], False, [0, 0, 0], 1),
    ((3, 4, 5, 6), (4, 3, 3, 2), [2, 3], [1, 0], [1, 2], True, [1, 2], 2),
    ((2, 70, 4, 5), (70, 3, 3, 3), [2, 2], [1, 1], [1, 1], True, [1, 0], 1),
    ((2, 6, 9), (6, 1, 3), [2], [1], [1], False, [0], 6),
    ((2, 4, 7), (4, 5, 3), [1], [1], [3], True, [2], 1),
    ((2, 2, 3, 4, 3), (2, 3, 2, 3, 4), [3, 2, 2], [0, 2, 1], [1, 2, 3], True, [0, 1, 0], 1),
]


def channels(case):
    return case[1][1] * case[7] if case[5] else case[1][0]


def skipped(case):
    """The empty variant would also empty the axes of the kernel that are as long as the batch."""
    return "empty" if case[0][0] in case[1] else ""


def forward(case):
    def arguments(t):
        return [t(*case[0]), t(*case[1], low=-0.1, high=0.1), t(channels(case)), *case[2:], OUT, 0]

    return Row("Convolution", arguments, lambda *given: aten.convolution(*given[:-1]), CUBE, 1e-4, skipped(case))


def backward(case):
    def arguments(t):
        x, weights = t(*case[0]), t(*case[1])
        y = aten.convolution(torch.zeros(case[0]), torch.zeros(case[1]), None, *case[2:])
        return [t(*y.shape, low=-0.1, high=0.1), x, weights, [channels(case)], *case[2:], EVERY, 0]

    return Row(
        "ConvolutionBackward",
        arguments,
        lambda *given: aten.convolution_backward(*given[:-1]),
        CUBE,
        1e-4,
        skipped(case),
    )


def tbc_backward(gradient, x, weights, bias, pad, _):
    return torch.func.vjp(lambda *given: torch.conv_tbc(*given, pad), x, weights, bias)[1](gradient)


PATCHES = [[2, 3], [2, 1], [1, 2], [1, 2]]
test_operator = table(
    [
        *map(forward, CASES),
        *map(backward, CASES),
        Row(
            "ConvDepthwise2d",
            lambda t: [t(2, 4, 6, 7), t(8, 1, 3, 3), [3, 3], None, [1, 2], [1, 1], [1, 1], OUT, 0],
            lambda x, weights, _, *rest: F.conv2d(x, weights, *rest[:-1], 4),
            CUBE,
        ),
        Row(
            "ConvTbc",
            lambda t: [t(7, 2, 4), t(3, 4, 5), t(5), 1, OUT, 0],
            lambda *it: torch.conv_tbc(*it[:-1]),
            CUBE,
            without="empty",
        ),
        Row(
            "ConvTbcBackward",
            lambda t: [t(7, 2, 5), t(7, 2, 4), t(3, 4, 5), t(5), 1, 0],
            tbc_backward,
            CUBE,
            without="empty",
        ),
        Row(
            "Im2col", lambda t: [t(4, 3, 6, 7), *PATCHES], lambda x, *rest: F.unfold(x.double(), *rest).to(x.dtype), ALL
        ),
        Row("Im2col", lambda t: [t(3, 6, 7), *PATCHES], F.unfold),
        Row("Im2colBackward", lambda t: [t(4, 12, 30), [6, 7], *PATCHES], F.fold),
        Row("Im2colBackward", lambda t: [t(12, 30), [6, 7], *PATCHES], F.fold),
    ]
)


def test_a_masked_gradient_stays_untouched():
    t = Samples(torch.float32)
    given = [t(2, 4, 6), t(2, 3, 8), t(4, 3, 3), None, [1], [0], [1], False, [0], 1, [False, True, False]]
    outputs = [torch.ones(2, 3, 8), torch.ones(4, 3, 3), None]
    check(
        "ConvolutionBackward", [*given, 0, *outputs], [torch.ones(2, 3, 8), aten.convolution_backward(*given)[1], None]
    )


@pytest.mark.parametrize(
    ("dtype", "stride", "groups", "match"),
    [(torch.float64, [1], 1, "input is DT_DOUBLE"), (None, [0], 1, "strides"), (None, [1], 2, "2 group")],
)
def test_bad_arguments_are_refused(dtype, stride, groups, match):
    x, weights, y = (torch.ones(shape, dtype=dtype) for shape in [(1, 3, 8), (4, 3, 3), (1, 4, 6)])
    refused("Convolution", x, weights, None, stride, [0], [1], False, [0], groups, y, 0, match=match)
