"""Linear algebra."""

import torch

from table import NUMBERS, Row, refused, table


def regular(t, *shape):
    x = t(*shape, low=-1, high=1)
    return x + 4 * torch.eye(x.shape[-1], dtype=x.dtype)


test_operator = table([
    *[
        Row("TriangularSolve", lambda t, flags=flags: [t(2, 1, 4, 5), regular(t, 3, 4, 4), *flags],
            lambda y, x, *flags: (torch.triangular_solve(y, x, *flags)[0], x.expand(len(y), -1, -1, -1)))
        for flags in [(False, False, False), (True, False, True), (True, True, False)]
    ],
    Row("LinalgCross", lambda t: [t(2, 3, 4), t(1, 3, 4), 1], lambda x, y, _: torch.cross(x, y, 1), NUMBERS),
    Row("Slogdet", lambda t: [t(6, 4, 4)], torch.slogdet, tolerance=1e-4),
    Row("Slogdet", lambda t: [t(3, 3) * 0], torch.slogdet),
])  # fmt: skip


def test_refusals():
    x = torch.ones(2, 3)
    refused("TriangularSolve", x, x, True, False, False, x.clone(), x.clone(), match="A and self: .*square")
    refused("LinalgCross", x, x, 0, x.clone(), match="length 3")
