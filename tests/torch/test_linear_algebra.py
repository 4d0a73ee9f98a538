"""Linear algebra."""

import pytest
import torch

from client import AclError, call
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
    Row("Inverse", lambda t: [regular(t, 2, 4, 4)], torch.inverse),
    Row("LinalgCholesky", lambda t: [regular(t, 2, 4, 4), False], lambda x, _: torch.linalg.cholesky(x)),
    Row("LinalgCholesky", lambda t: [regular(t, 4, 4), True], lambda x, _: torch.linalg.cholesky(x, upper=True)),
    *[
        Row("LinalgQr", lambda t, shape=shape, mode=mode: [t(*shape), mode],
            lambda x, mode: torch.linalg.qr(x, ["reduced", "complete", "r"][mode]), without="broadcast")
        for shape in [(2, 5, 3), (3, 5), (4, 0)]
        for mode in range(3)
    ],
    Row("Svd", lambda t: [t(2, 5, 3), False, False], lambda x, *_: (torch.linalg.svdvals(x), *[torch.empty(0)] * 2)),
])  # fmt: skip


def samples():
    """Tall, wide, of rank 1, with a zero column, zero, and badly scaled."""
    x = torch.randn(40, 30, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    return [x, x[:3], x[:5, :1] @ x[:1, :4], x[:5, :4] * torch.tensor([1, 0, 1, 1]), 0 * x[:3, :3], 1e-30 * x[:4, :4]]


def assert_factors(x, product, *bases):
    torch.testing.assert_close(product, x, rtol=0, atol=1e-12 * x.abs().max().item())
    for basis in bases:
        torch.testing.assert_close(basis.T @ basis, torch.eye(basis.shape[1], dtype=x.dtype))


@pytest.mark.parametrize("is_full", [False, True])
def test_the_factors_give_the_matrix(is_full):
    for x in samples():
        u, s, v = map(torch.empty_like, torch.linalg.svd(x, is_full))
        call("Svd", x, is_full, True, s, u, v.T)
        assert_factors(x, u[:, : len(s)] * s @ v[: len(s)], u, v.T)
        assert (s[:-1] >= s[1:]).all() and s[-1] >= 0
        q, r = map(torch.empty_like, torch.linalg.qr(x, "complete" if is_full else "reduced"))
        call("LinalgQr", x, int(is_full), q, r)
        assert_factors(x, q @ r, q)
        assert r.equal(r.triu())


def test_a_matrix_without_a_factorisation_fails_the_task():
    x = torch.ones(2, 2)
    with pytest.raises(AclError, match="singular"):
        call("Inverse", x, x.clone())
    with pytest.raises(AclError, match="positive definite"):
        call("LinalgCholesky", -x, False, x.clone())
    with pytest.raises(AclError, match="NaN"):
        call("Svd", x / 0, False, True, torch.ones(2), x.clone(), x.clone())


def test_refusals():
    x = torch.ones(2, 3)
    refused("TriangularSolve", x, x, True, False, False, x.clone(), x.clone(), match="A and self: .*square")
    refused("LinalgCross", x, x, 0, x.clone(), match="length 3")
