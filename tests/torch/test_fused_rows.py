"""The fused operators that work row by row: RMS normalisation, gated units and rotary embeddings."""

import pytest
import torch
import torch.nn.functional as F
from client import Parameter, operators
from table import CUBE, OUT, Out, Row, refused, table

FLOAT = Out(torch.float32)


@pytest.fixture(autouse=True)
def mark_const_output():
    """llama.cpp declares this output as const."""
    operators()["RotaryPositionEmbedding"][-1] = Parameter("aclTensor *", "out")


def gradients(function, gradient, *inputs):
    leaves = [each.requires_grad_() for each in inputs]
    return torch.autograd.grad(function(*leaves), leaves, gradient)


def rms_norm(x, gamma, epsilon=1e-6):
    rstd = (x.square().mean(list(range(-gamma.dim(), 0)), keepdim=True) + epsilon).rsqrt()
    return x * rstd * gamma, rstd


def add_rms_norm(x1, x2, gamma, epsilon):
    return *rms_norm(x1 + x2, gamma, epsilon), x1 + x2


def rms_norm_grad_arguments(t):
    x = t(4, 3, 8)
    return [t(4, 3, 8), x, rms_norm(x.float(), t(8))[1], t(8), OUT, FLOAT]


def geglu(x, dim, approximate, left):
    gate, linear = x.chunk(2, dim)[:: 1 if left else -1]
    activated = F.gelu(gate, approximate=["none", "tanh"][approximate])
    return activated * linear, activated


def swiglu(x, dim=-1):
    return F.silu(x.chunk(2, dim)[0]) * x.chunk(2, dim)[1]


def rope(x, cos, sin, mode):
    if mode == 3:
        x = torch.cat([x[..., 0::2], x[..., 1::2]], -1)
    pairs = x.unflatten(-1, ([1, 4, 2, 1][mode], 2, x.shape[-1] // [2, 8, 4, 2][mode]))
    return x * cos + torch.stack([-pairs[..., 1, :], pairs[..., 0, :]], -2).flatten(-3) * sin


def heads(t):
    return [t(2, 3, 4, 8), t(1, 3, 1, 8), t(1, 3, 1, 8)]


def rope_gradients(dy, cos, sin, x, mode):
    return gradients(lambda *inputs: rope(*inputs, mode), dy, x, cos, sin)


test_operator = table(
    [
        Row("RmsNorm", lambda t: [t(4, 3, 37), t(37), 1e-6, OUT, FLOAT], rms_norm, CUBE),
        Row("RmsNorm", lambda t: [t(4, 3, 5), t(3, 5), 1e-6, OUT, FLOAT], rms_norm, CUBE),
        Row(
            "GemmaRmsNorm",
            lambda t: [t(4, 8), t(8), 1e-6, OUT, FLOAT],
            lambda x, gamma, _: rms_norm(x, 1 + gamma),
            CUBE,
        ),
        Row("AddRmsNorm", lambda t: [t(4, 3, 37), t(4, 3, 37), t(37), 1e-6, OUT, FLOAT], add_rms_norm, CUBE),
        Row("AddRmsNorm", lambda t: [t(90, 30, 37), t(90, 30, 37), t(30, 37), 1e-6, OUT, FLOAT], add_rms_norm, CUBE),
        Row(
            "InplaceAddRmsNorm",
            lambda t: [t(4, 8), t(4, 8), t(8), 1e-6, FLOAT],
            lambda *given: [add_rms_norm(*given)[at] for at in (0, 2, 1)],
            CUBE,
        ),
        Row(
            "AddRmsNormCast",
            lambda t: [t(4, 8), t(4, 8), t(8), 1e-6, FLOAT, OUT, FLOAT],
            lambda *given: [add_rms_norm(*given)[at] for at in (0, 0, 1, 2)],
            CUBE,
        ),
        Row(
            "RmsNormGrad",
            rms_norm_grad_arguments,
            lambda dy, x, _, gamma: gradients(lambda *inputs: rms_norm(*inputs)[0], dy, x, gamma),
            CUBE,
        ),
        Row("SwiGlu", lambda t: [t(3, 74), -1], swiglu, CUBE),
        Row("SwiGlu", lambda t: [t(3, 4, 5), 1], swiglu, CUBE),
        Row("GeGluV3", lambda t: [t(3, 74), -1, 0, True], geglu, CUBE),
        Row("GeGluV3", lambda t: [t(3, 4, 5), 1, 1, False], geglu, CUBE),
        Row("GeluMul", lambda t: [t(3, 10), "tanh"], lambda x, _: geglu(x, -1, 1, True)[0], CUBE),
        *(Row("RotaryPositionEmbedding", lambda t, mode=mode: [*heads(t), mode], rope, CUBE) for mode in range(4)),
        *(
            Row(
                "RotaryPositionEmbeddingGrad",
                lambda t, mode=mode: [*heads(t), t(2, 3, 4, 8), mode],
                rope_gradients,
                CUBE,
            )
            for mode in range(4)
        ),
        Row(
            "RotaryPositionEmbeddingV2",
            lambda t: [*heads(t), 0, t(8, 8)],
            lambda x, cos, sin, _, matrix: x * cos + x @ matrix * sin,
            CUBE,
        ),
        Row("InterleaveRope", heads, lambda *given: rope(*given, 3), CUBE),
        Row(
            "ApplyRotaryPosEmbV2",
            lambda t: [t(2, 3, 5, 8), *heads(t), 1, "interleave"],
            lambda q, k, cos, sin, *_: [rope(x, cos, sin, 1) for x in (q, k)],
            CUBE,
        ),
    ]
)


def test_refusals():
    x = torch.ones(2, 3)
    refused("SwiGlu", x, -1, x, match="self.*even")
    refused("RmsNorm", x, torch.ones(2), 1e-6, x, None, match="self and gamma")
    refused("RmsNorm", x.double(), x[0], 1e-6, x, None, match="self is DT_DOUBLE")
    refused("RotaryPositionEmbedding", x, x, x, 4, x, match="mode is 4")
    refused("RotaryPositionEmbedding", x, x, x, 0, x, match="multiple of 2")
