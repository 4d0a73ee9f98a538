"""Shape operators, padding and factories."""

import torch
from torch.nn import functional

from table import ALL, FLOATS, NUMBERS, Out, Row, refused, table

aten = torch.ops.aten
SMALL = [torch.float32, torch.float16, torch.int64]


def pads(name, mode):
    for axes, padding in enumerate([[2, 3], [3, -2, 0, 1], [1, 2, 0, 1, 2, 1]], 1):
        shape = (2, 3, 5, 4)[-axes - 1 :]

        def backward(t, shape=shape, padding=padding):
            x = t(*shape)
            return [t(*functional.pad(x, padding).shape), x, padding]

        forward = getattr(aten, f"{mode}_pad{axes}d")
        yield Row(f"{name}Pad{axes}d", lambda t, shape=shape, padding=padding: [t(*shape), padding], forward, SMALL)
        yield Row(f"{name}Pad{axes}dBackward", backward, getattr(aten, f"{mode}_pad{axes}d_backward"))


def wide(function):
    return lambda *given: function(*given, dtype=torch.float64)


test_shape = table([
    Row("Cat", lambda t: [[t(2, 3, 4), torch.empty(0, dtype=t.dtype), t(2, 1, 4)], -2], torch.cat, ALL),
    Row("Cat", lambda t: [[t(2, 3), t(2, 3, dtype=torch.int8)], 0], torch.cat),
    Row("Cat", lambda t: [[t(2, 3)], 1], torch.cat),
    Row("Stack", lambda t: [[t(2, 3), t(2, 3)], -1], torch.stack, ALL),
    Row("Stack", lambda t: [[t(), t()], 0], torch.stack),
    Row("ChunkCat", lambda t: [[t(2, 5, 3), t(2, 4)], 1, 3], torch._chunk_cat),
    Row("SplitWithSize", lambda t: [t(2, 6), [1, 0, 5], 1], torch.split_with_sizes, ALL),
    Row("Slice", lambda t: [t(2, 9), 1, -8, 99, 3], aten.slice, ALL),
    Row("Permute", lambda t: [t(2, 3, 4), [2, 0, -2]], torch.permute, ALL),
    Row("Permute", lambda t: [t(), []], torch.permute),
    Row("Flip", lambda t: [t(2, 3, 4), [0, -1]], torch.flip, ALL),
    Row("Roll", lambda t: [t(2, 3, 4), [1, -5], [1, 2]], torch.roll, ALL),
    Row("Roll", lambda t: [t(2, 3), [2], []], torch.roll),
    Row("Repeat", lambda t: [t(2, 3), [2, 1, 3]], torch.Tensor.repeat, ALL),
    Row("RepeatInterleaveIntWithDim", lambda t: [t(2, 3), 2, 0, 4], lambda x, *_: x.repeat_interleave(2, 0), ALL),
    Row("RepeatInterleaveInt", lambda t: [t(2, 3), 2, 12], lambda x, *_: x.repeat_interleave(2)),
    Row("ChannelShuffle", lambda t: [t(2, 6, 3), 2], torch.channel_shuffle),
    Row("Tril", lambda t: [t(2, 3, 4), -1], torch.tril, ALL),
    Row("Triu", lambda t: [t(2, 3, 4), 1], torch.triu, ALL),
    Row("ConstantPadNd", lambda t: [t(2, 3, 4), [1, -2, 0, 3], 2], torch.constant_pad_nd, ALL),
    *pads("Reflection", "reflection"),
    *pads("Replication", "replication"),
    Row("Arange", lambda t: [9, 0, -2, Out(t.dtype)], torch.arange, NUMBERS),
    Row("Arange", lambda t: [0.5, 300.0, 0.7, Out(t.dtype)], wide(torch.arange), FLOATS),
    Row("Arange", lambda t: [2**60, 2**60 + 3, 1], torch.arange, [torch.int64]),
    Row("Range", lambda t: [1, 7, 2, Out(t.dtype)], lambda *_: torch.tensor([1, 3, 5, 7]), NUMBERS),
    Row("Linspace", lambda t: [1, 20, 7, Out(t.dtype)], wide(torch.linspace), NUMBERS),
    Row("LogSpace", lambda t: [-1, 2, 5, 3.0, Out(t.dtype)], wide(torch.logspace)),
    Row("Eye", lambda t: [3, 4, Out(t.dtype)], torch.eye, ALL),
])  # fmt: skip


def test_refusals():
    x = torch.ones(2, 3)
    refused("Cat", [x, torch.ones(2, 4)], 0, torch.ones(4, 3), match="tensors: .*cannot be joined")
    refused("Permute", x, [0], x.clone(), match="dims")
    refused("Repeat", x, [2**62, 2**62], x.clone(), match="")
    refused("ReflectionPad1d", x, [3, 0], torch.ones(2, 6), match="padding")
    refused("Arange", 0, 5, 1, torch.ones(4), match="out has 4 elements")
    refused("Arange", 0, 5, 0, torch.ones(4), match="step 0")
