"""Pooling, resizing, grid sampling, and their gradients."""

import itertools

import torch
import torch.nn.functional as F

from client import call
from table import FLOATS, OUT, Out, Row, refused, table

aten = torch.ops.aten


def gradient_of(operator, gradient, x):
    x = x.requires_grad_()
    return torch.autograd.grad(operator(x), x, gradient)[0]


def pools(rank):
    shape = (4, 2, 7, 8, 9)[: rank + 2]
    window, sizes = [[3, 2, 3][:rank], [2, 1, 3][:rank], [1, 0, 1][:rank]], [3, 11, 2][:rank]
    dilated, cube = [*window, [1, 2, 1][:rank], True], [0] * (rank == 2)
    name = {2: "MaxPool2dWithIndices", 3: "MaxPool3dWithArgmax"}[rank]
    maxima, means = getattr(aten, f"max_pool{rank}d_with_indices"), getattr(aten, f"avg_pool{rank}d")
    adaptive_max, adaptive_mean = (getattr(aten, f"adaptive_{kind}_pool{rank}d") for kind in ("max", "avg"))

    def located(t, pool, *options):
        x = t(*shape)
        y, indices = pool(x.double(), *options)
        return [t(*y.shape), x, indices]

    yield Row(name, lambda t: [t(*shape).round(), *dilated, OUT, Out(torch.int32)], maxima)
    yield Row(name, lambda t: [t.special().repeat(*shape[1:-1], 1), *dilated], maxima)
    yield Row(
        f"{name}Backward",
        lambda t: [*located(t, maxima, *dilated), *dilated],
        lambda gradient, x, _, *rest: gradient_of(lambda x: maxima(x, *rest)[0], gradient, x),
    )
    yield Row(f"AdaptiveMaxPool{rank}d", lambda t: [t(*shape), sizes], adaptive_max)
    backward = getattr(aten, f"adaptive_max_pool{rank}d_backward")
    yield Row(f"AdaptiveMaxPool{rank}dBackward", lambda t: located(t, adaptive_max, sizes), backward)
    yield Row(f"AdaptiveAvgPool{rank}d", lambda t: [t(*shape), sizes], adaptive_mean)
    backward = getattr(aten, f"_adaptive_avg_pool{rank}d_backward")
    yield Row(f"AdaptiveAvgPool{rank}dBackward", lambda t: [t(4, 2, *sizes), t(*shape)], backward)
    yield Row(
        f"MaxUnpool{rank}d",
        lambda t: [
            t(*[2] * (rank + 1)),
            torch.arange(2 ** (rank + 1)).view([2] * (rank + 1)),
            [4] * rank,
            *[[2] * 3, [0] * 3] * (rank - 2),
        ],
        getattr(aten, f"max_unpool{rank}d"),
    )
    for options in [(True, True, 0), (True, False, 0), (False, True, 5)]:
        rest = [*window, *options, *cube]

        def mean(x, *_, options=options):
            return means(x, *window, *options[:2], options[2] or None)

        yield Row(f"AvgPool{rank}d", lambda t, rest=rest: [t(*shape), *rest], mean)
        yield Row(
            f"AvgPool{rank}dBackward",
            lambda t, rest=rest, mean=mean: [t(*mean(torch.ones(shape)).shape), t(*shape), *rest],
            lambda gradient, x, *_, mean=mean: gradient_of(mean, gradient, x),
        )


def resizes(name, rank, operator, aligns=(None,), suffix="Backward", forward=""):
    shape, sizes = [4, 2, 5, 9, 3][: rank + 2], [8, 3, 7][:rank]
    for align, scales in itertools.product(aligns, [[0.0] * rank, [1.7, 0.4, 2.5][:rank]]):
        flag = [] if align is None else [align]
        options, given = [*flag, *scales], [*flag, *(scale or None for scale in scales)]

        def resize(x, *_, given=given):
            return getattr(aten, operator)(x, sizes, *given)

        yield Row(f"Upsample{name}{forward}", lambda t, options=options: [t(*shape), sizes, *options], resize)
        yield Row(
            f"Upsample{name}{suffix}",
            lambda t, options=options: [t(4, 2, *sizes), sizes, shape, *options],
            lambda gradient, *_, resize=resize: gradient_of(resize, gradient, gradient.new_ones(shape)),
        )


def samplers(rank):
    shape, points = (4, 2, 5, 6, 3)[: rank + 2], (3, 7, 2)[:rank]
    forward, backward = getattr(aten, f"grid_sampler_{rank}d"), getattr(aten, f"grid_sampler_{rank}d_backward")
    for options in itertools.product(range(5 - rank), range(3), [False, True]):

        def arguments(t, options=options):
            return [t(*shape), t(4, *points, rank, low=-1.6, high=1.6), *options]

        # Halves fall exactly on the edges of pixels, where the slope jumps.
        types = FLOATS[::3]
        yield Row(f"GridSampler{rank}D", arguments, forward, types)
        yield Row(
            f"GridSampler{rank}DBackward",
            lambda t, rest=arguments: [t(4, 2, *points), *rest(t), [True, True]],
            backward,
            types,
            1e-4,
        )


WINDOW = [[3], [2, 2], [1, 1], [1, 1], False]
MASK = (4, 2, 9, 64)
test_operator = table(
    [
        *pools(2),
        *pools(3),
        Row(
            "MaxPool",
            lambda t: [t(4, 2, 7, 8), [3, 2], [2, 1], 0, [1, 1, 0, 0], [1, 1], 0],
            lambda x, *_: F.max_pool2d(x, (3, 2), (2, 1), (1, 0)),
        ),
        Row(
            "MaxPool2dWithMask",
            lambda t: [t(4, 2, 7, 8), *WINDOW, OUT, torch.zeros(MASK, dtype=torch.int8)],
            lambda x, *_: (F.max_pool2d(x, *WINDOW), None),
        ),
        Row(
            "MaxPool2dWithMaskBackward",
            lambda t: [t(3, 2, 4, 4), t(3, 2, 7, 8).round(), t(*MASK, dtype=torch.int8), *WINDOW],
            lambda gradient, x, *_: gradient_of(lambda x: F.max_pool2d(x, *WINDOW), gradient, x),
        ),
        Row("UpsampleNearest1d", lambda t: [t(4, 2, 5), [13]], F.interpolate),
        Row("UpsampleNearest2d", lambda t: [t(4, 2, 5, 7), [13, 3]], F.interpolate, [*FLOATS, torch.uint8]),
        *resizes("Nearest1d", 1, "upsample_nearest1d", forward="V2"),
        *resizes("Nearest2d", 2, "upsample_nearest2d", forward="V2"),
        *resizes("Nearest3d", 3, "upsample_nearest3d"),
        *(
            row
            for rank in (1, 2, 3)
            for row in resizes(f"NearestExact{rank}d", rank, f"_upsample_nearest_exact{rank}d")
        ),
        *resizes("Linear1d", 1, "upsample_linear1d", [False, True]),
        *resizes("Bilinear2d", 2, "upsample_bilinear2d", [False]),
        *resizes("Bilinear2d", 2, "upsample_bilinear2d", [True], "BackwardV2"),
        *resizes("Trilinear3d", 3, "upsample_trilinear3d", [False, True]),
        *resizes("Bicubic2d", 2, "upsample_bicubic2d", [False, True]),
        *resizes("Bilinear2dAA", 2, "_upsample_bilinear2d_aa", [False, True]),
        *resizes("Bicubic2dAA", 2, "_upsample_bicubic2d_aa", [False, True], "Grad"),
        *samplers(2),
        *samplers(3),
        Row("AffineGrid", lambda t: [t(4, 2, 3), [4, 1, 5, 6], True], F.affine_grid, without="empty"),
        Row("AffineGrid", lambda t: [t(2, 3, 4), [2, 1, 3, 5, 6], False], F.affine_grid, without="empty"),
    ]
)


def test_bad_windows_are_refused():
    x = torch.ones(1, 4, 4)
    refused("AvgPool2d", x, [2], [], [2], False, True, 0, 0, x.clone(), match="at most half")
    refused("AvgPool2d", x, [5], [], [0], False, True, 0, 0, x.clone(), match="larger than the padded input")
    refused("AdaptiveAvgPool2d", x, [1, 2, 3], x.clone(), match="outputSize")


def test_max_pool_needs_no_workspace():
    """llama.cpp allocates too little for the input, so a workspace from its pool would overlap that."""
    x, out = torch.rand(1, 3, 6, 6), torch.empty(1, 3, 3, 3)
    assert call("MaxPool", x, [2, 2], [2, 2], 0, [0, 0, 0, 0], [1, 1], 0, out) == 0
    assert torch.equal(out, F.max_pool2d(x, 2))
