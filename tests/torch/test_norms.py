"""Batch, layer and group normalisation, softmax, and their gradients."""

import torch
import torch.nn.functional as F

from table import Row, refused, table

aten = torch.ops.aten
EVERY = [True] * 3
# `epsilon` reaches some kernels as a float32.
EPSILON = 2**-10


def positive(t, *shape):
    return t(*shape, low=0.5)


def batch_norm(x, weight, bias, mean, variance, training, *rest):
    y, *saved = aten.native_batch_norm(x, weight, bias, mean, variance, training, *rest)
    return mean, variance, y, *(saved if training else [None, None])


def batch_norms(shape, training):
    def statistics(t):
        return [t(3), positive(t, 3)]

    yield Row("BatchNorm", lambda t: [t(*shape), t(3), t(3), *statistics(t), training, 0.1, EPSILON], batch_norm)
    yield Row(
        "BatchNormBackward",
        lambda t: [t(*shape), t(*shape), t(3), *statistics(t), *statistics(t), training, EPSILON, EVERY],
        aten.native_batch_norm_backward,
        tolerance=1e-4,
        # PyTorch divides by zero.
        without="empty",
    )


def gathered(means, variances, counts, running_mean, running_variance):
    total = counts.sum()
    mean = counts @ means / total
    variance = counts @ (variances + (means - mean) ** 2) / total
    running = running_mean.lerp(mean, 0.25), running_variance.lerp(variance * total / (total - 1), 0.25)
    return *running, mean, (variance + EPSILON).rsqrt()


def from_sums(sums, squares, counts, *running):
    counts = counts.to(sums.dtype)
    means = sums / counts[:, None]
    return gathered(means, squares / counts[:, None] - means**2, counts, *running[:2])


def reduce_backward(gradient, x, mean, inverse, *_):
    plain, centred = gradient.sum((0, 2)), (gradient * (x - mean[:, None])).sum((0, 2))
    return plain, centred, centred * inverse, plain


def element_backward(gradient, x, *vectors):
    mean, inverse, weight, plain, centred = (each[:, None] for each in vectors[:5])
    count = vectors[5].sum()
    return (gradient - plain / count - (x - mean) * inverse**2 * centred / count) * inverse * weight


def group_norm_silu(x, weight, bias, groups, epsilon):
    y, *saved = aten.native_group_norm(x, weight, bias, len(x), 6, 7, groups, epsilon)
    return F.silu(y), *saved


def softmaxes(shape, dim):
    for name, operator in [("Softmax", torch.softmax), ("LogSoftmax", torch.log_softmax)]:
        yield Row(name, lambda t: [t(*shape), dim], operator)
    for name, operator in [("Softmax", aten._softmax_backward_data), ("LogSoftmax", aten._log_softmax_backward_data)]:
        yield Row(
            f"{name}Backward",
            lambda t: [t(*shape), t(*shape, high=0), dim],
            lambda *it, f=operator: f(*it, it[0].dtype),
            tolerance=1e-4,
        )


test_operator = table(
    [
        *batch_norms((4, 3, 9, 13), True),
        *batch_norms((4, 3, 5), False),
        *batch_norms((5, 3), True),
        Row("BatchNorm", lambda t: [t(4, 3, 5) + 50, None, None, None, None, True, 0.1, EPSILON], batch_norm),
        Row(
            "BatchNormStats",
            lambda t: [t(4, 3, 5), EPSILON],
            lambda x, eps: (x.mean((0, 2)), (x.var((0, 2), False) + eps).rsqrt()),
            without="empty",
        ),
        Row("BatchNormReduce", lambda t: [t(4, 3, 5)], lambda x: (x.sum((0, 2)), x.square().sum((0, 2)))),
        Row(
            "BatchNormElemt",
            lambda t: [t(4, 3), t(3), t(3), t(3), t(3), EPSILON],
            lambda x, w, b, mean, inverse, _: (x - mean) * inverse * w + b,
        ),
        Row(
            "BatchNormGatherStatsWithCounts",
            lambda t: [t(4, 3), t(2, 3), positive(t, 2, 3), t(3), t(3), 0.25, EPSILON, t(2, low=2, high=9).round()],
            lambda _, mean, inverse, *rest: gathered(mean, inverse**-2 - EPSILON, rest[-1], *rest[:2]),
        ),
        Row(
            "SyncBatchNormGatherStats",
            lambda t: [
                t(2, 3),
                t(2, 3, low=9, high=20),
                t(2, low=2, high=9, dtype=torch.int32),
                t(3),
                t(3),
                0.25,
                EPSILON,
            ],
            from_sums,
        ),
        Row("BatchNormReduceBackward", lambda t: [t(4, 3, 5), t(4, 3, 5), t(3), t(3), t(3), *EVERY], reduce_backward),
        Row(
            "BatchNormElemtBackward",
            lambda t: [t(4, 3, 5), t(4, 3, 5), *(t(3) for _ in range(5)), t(2, low=5, high=9, dtype=torch.int32)],
            element_backward,
        ),
        Row("LayerNorm", lambda t: [t(4, 3, 5, 70), [5, 70], t(5, 70), t(5, 70), EPSILON], aten.native_layer_norm),
        Row("LayerNorm", lambda t: [t(4, 9), [9], None, None, EPSILON], aten.native_layer_norm),
        Row("FastLayerNorm", lambda t: [t(9), [9], None, t(9), EPSILON], aten.native_layer_norm),
        Row(
            "LayerNormBackward",
            lambda t: [
                t(130, 2, 150),
                t(130, 2, 150),
                [2, 150],
                t(130, 1, 1),
                t(130, 1, 1, low=0, high=1),
                t(2, 150),
                t(2, 150),
                EVERY,
            ],
            aten.native_layer_norm_backward,
            tolerance=2e-4,
        ),
        Row("GroupNorm", lambda t: [x := t(4, 6, 7), t(6), t(6), len(x), 6, 7, 2, EPSILON], aten.native_group_norm),
        Row("GroupNorm", lambda t: [t(4, 6), None, None, 4, 6, 1, 1, EPSILON], aten.native_group_norm),
        Row("GroupNormSilu", lambda t: [t(4, 6, 7), t(6), t(6), 3, EPSILON], group_norm_silu),
        Row(
            "GroupNormBackward",
            lambda t: [x := t(4, 6, 7), t(4, 6, 7), t(4, 2), t(4, 2, low=0, high=1), t(6), len(x), 6, 7, 2, EVERY],
            aten.native_group_norm_backward,
            without="empty",
        ),
        *softmaxes((4, 600), -1),
        *softmaxes((4, 3, 5), 1),
        *softmaxes((), 0),
        Row(
            "LogSoftmax",
            lambda t: [t.special().repeat(80, 1).index_fill(0, torch.arange(70), 1).T, 1],
            torch.log_softmax,
        ),
    ]
)


def test_parameters_of_the_wrong_size_are_refused():
    x = torch.ones(2, 4)
    refused("LayerNorm", x, [2], None, None, 1e-5, x.clone(), None, None, match="normalizedShape")
    refused("LayerNorm", x, [4], torch.ones(3), None, 1e-5, x.clone(), None, None, match="weight")
    refused("GroupNorm", x, None, None, 2, 4, 1, 3, 1e-5, x.clone(), None, None, match="group is 3")
