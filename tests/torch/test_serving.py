"""Mixtures of experts, paged caches and recurrent states."""

import pytest
import torch
import torch.nn.functional as F

from client import AclError, call
from table import CUBE, HALVES, OUT, Out, Row, refused, table

FLOAT, INT32 = torch.float32, torch.int32
EXPERTS = torch.tensor([[3, 1], [0, 1], [1, 3], [4, 0], [1, 0]], dtype=INT32)
ORDER = EXPERTS.flatten().argsort(stable=True)
SLOTS = ORDER.argsort().int()
COUNTS = EXPERTS.flatten().bincount()


def best(scores, k):
    return scores.argsort(dim=-1, descending=True, stable=True)[..., :k]


def softmax_gating(x, finished, k, renorm=0, _=False):
    chosen = best(x, k)
    weights = x.gather(-1, chosen).softmax(-1) if renorm else x.softmax(-1).gather(-1, chosen)
    return weights, chosen.masked_fill(finished[..., None], x.shape[-1]).int(), x.softmax(-1)


def grouped_gating(x, bias, k, kept, count, *_):
    scores = (x.sigmoid() + bias).unflatten(1, (count, 4))
    groups = best(scores.topk(2).values.sum(-1), kept)
    is_kept = torch.zeros(scores.shape[:2], dtype=torch.bool).scatter(1, groups, True)
    chosen = best(scores.masked_fill(~is_kept[..., None], -torch.inf).flatten(1), k)
    return 2.5 * F.normalize(x.sigmoid().gather(1, chosen), 1), chosen.int(), x.sigmoid()


def with_capacity(x, *_):
    rows, slots, used = torch.zeros(5, 2, x.shape[1]), torch.full([10], -1, dtype=INT32), [0] * 5
    for choice, expert in enumerate(EXPERTS.flatten().tolist()):
        if used[expert] < 2:
            rows[expert, used[expert]], slots[choice] = x[choice // 2], 2 * expert + used[expert]
        used[expert] += 1
    return rows, slots, None, COUNTS.int()


def in_range(x, _, smooth, *rest):
    """Experts 1 to 3 have 6 choices, which follow the 3 of expert 0."""
    rows = F.pad(x[ORDER[3:9] // 2] * smooth[EXPERTS.flatten()[ORDER[3:9]] - 1], [0, 0, 0, 4])
    scale = rows.abs().amax(1) / 127
    slots = (SLOTS - 3).masked_fill((SLOTS < 3) | (SLOTS >= 9), -1)
    return (
        (rows / scale[:, None]).nan_to_num().round().char(),
        slots,
        torch.tensor([[1, 4], [3, 2], *[[0, 0]] * 3]),
        scale,
    )


def finalize(rows, slots, first, second, bias, scales, experts, mode):
    taken = F.pad(rows.flatten(0, -2), [0, 0, 0, 1])[slots.reshape(5, 2) if mode >= 2 else slots.reshape(2, 5).T]
    return first + second + ((taken + bias[experts]) * scales[..., None]).sum(1)


def unpermute(rows, probs):
    return (F.pad(rows, [0, 0, 0, 10 - len(rows)])[SLOTS.reshape(5, 2)] * probs[..., None]).sum(1)


def unpermute_gradients(rows, dy, _, probs, *rest):
    return torch.autograd.grad(unpermute(rows.requires_grad_(), probs.requires_grad_()), [rows, probs], dy)


def scattered(entries, cache, slots, is_blocked=False):
    tokens = cache.transpose(1, 2).clone() if is_blocked else cache
    for entry, slot in zip(entries, slots.tolist(), strict=True):
        if slot >= 0:
            tokens[slot // tokens.shape[1], slot % tokens.shape[1]] = entry.reshape(tokens.shape[2:])
    return tokens.transpose(1, 2) if is_blocked else tokens


def gathered(keys, values, *_):
    return [torch.cat([cache[2, :3], cache[1, 2:], cache[0, :1]]) for cache in (keys, values)]


def kv_cache(kv, gamma, cos, sin, index, keys, values, scale, *rest):
    v, mode = rest[3] if len(rest) == 7 else None, rest[-2]
    normalized = F.rms_norm(kv[..., : len(gamma)], gamma.shape, gamma, 1e-5)
    pairs = kv[..., len(gamma) :] if v is None else normalized[..., :16]
    even, odd = pairs[..., ::2], pairs[..., 1::2]
    key = torch.cat([even, odd], -1) * cos + torch.cat([-odd, even], -1) * sin
    key, value = (key, normalized) if v is None else (torch.cat([key, normalized[..., 16:]], -1), v)
    caches = []
    for entries, cache in [(key if scale is None else (key * scale).round().char(), keys), (value, values)]:
        slots = (index + 5 * torch.arange(2)[:, None]).where(index >= 0, -1).flatten() if mode == "Norm" else index
        pages = cache.reshape(2, -1, 5, 16 if mode == "PA_NZ" else cache.shape[-1])
        caches.append(scattered(entries.flatten(0, 2), pages, slots, True).reshape(cache.shape))
    return *caches, key, value


def kv_arguments(t, mode):
    shape, index = ((2, 1, 5), [[4, 0], [1, -1]]) if mode == "Norm" else ((2, 5, 1), [7, -1, 0, 3])
    tables = [t(2, 1, 2, 16), t(2, 1, 2, 16), torch.tensor(index)]
    return [t(2, 1, 2, 48), t(32), *tables, t(*shape, 16), t(*shape, 32), *[None] * 4, 1e-5, mode, True]


def delta_rule(q, k, v, beta, states, lengths, slots, g, gk, accepted, scale):
    q, k, results = q.repeat_interleave(2, 1), k.repeat_interleave(2, 1), []
    for tokens, count in zip(torch.arange(len(q)).split(lengths.tolist()), accepted, strict=True):
        state = states[slots[tokens[count - 1]]]
        for at in tokens:
            state = state * (g[at, :, None] + gk[at]).exp()[:, None]
            state = state + beta[at, :, None, None] * (v[at, ..., None] - state @ k[at, ..., None]) * k[at, :, None]
            states[slots[at]] = state
            results.append(scale * (state @ q[at, ..., None])[..., 0])
    return states, torch.stack(results)


def vectors(t):
    return [t(5, 2, 6), t(5, 2, 6, low=-0.5, high=0.5), t(5, 4, 3), t(5, 4, low=0, high=1)]


def ints(*values):
    return torch.tensor(values, dtype=INT32)


def row(name, arguments, expected, types=CUBE):
    """The indices are fixed, so the tensors cannot be emptied."""
    return Row(name, arguments, expected, types, without="empty")


test_operator = table(
    [
        Row(
            "MoeGatingTopKSoftmax",
            lambda t: [t(5, 9), t.mask(5), 2],
            lambda x, *rest: [*softmax_gating(x, *rest)[:2], torch.arange(2 * len(x)).reshape(2, -1).T.int()],
            CUBE,
        ),
        Row(
            "MoeGatingTopKSoftmaxV2",
            lambda t: [t(2, 5, 9), t.mask(2, 5), 3, 1, True, OUT, OUT, Out(FLOAT)],
            softmax_gating,
            CUBE,
        ),
        Row(
            "MoeGatingTopK",
            lambda t: [t(5, 12), t(12) / 9, 3, 2, 3, 1, 0, 1, True, 2.5, 1e-20, OUT, OUT, Out(FLOAT)],
            grouped_gating,
            CUBE,
        ),
        row(
            "MoeGatingTopKV2",
            lambda t: [t(3, 5), None, ints(4, 0, 2), EXPERTS, 2, 1, 1, 0, 0, 0, False, 1, 0, OUT, OUT, None],
            lambda x, _, ids, *rest: [x.softmax(1).gather(1, EXPERTS[ids].long()), EXPERTS[ids], None],
        ),
        row(
            "MoeComputeExpertTokens",
            lambda _: [EXPERTS.flatten()[ORDER], 5],
            lambda *_: COUNTS.cumsum(0).int(),
            [INT32],
        ),
        row(
            "MoeInitRouting",
            lambda t: [t(5, 7), torch.arange(10).reshape(2, 5).T.int(), EXPERTS, 4],
            lambda x, *_: [x[ORDER[:8] // 2], SLOTS.reshape(5, 2).T.flatten(), EXPERTS.flatten()[ORDER]],
        ),
        row(
            "MoeInitRoutingV2",
            lambda t: [t(5, 7), EXPERTS, 7, 0, 5, 0, 1, False, OUT, OUT, OUT, None],
            lambda x, *_: [x[ORDER[:7] // 2], SLOTS, COUNTS.cumsum(0).int(), None],
        ),
        row("MoeInitRoutingV2", lambda t: [t(5, 7), EXPERTS, 0, 2, 5, 1, 0, True, OUT, OUT, None], with_capacity),
        row(
            "MoeInitRoutingV3",
            lambda t: [
                t(5, 7),
                EXPERTS,
                t(5, dtype=FLOAT),
                None,
                -1,
                -1,
                5,
                0,
                1,
                True,
                -1,
                None,
                1,
                OUT,
                OUT,
                OUT,
                Out(FLOAT),
            ],
            lambda x, _, scale, *rest: [x[ORDER // 2], ORDER.int(), COUNTS, scale[ORDER // 2]],
        ),
        row(
            "MoeInitRoutingV3",
            lambda t: [
                t(5, 7),
                EXPERTS,
                t(3, 7, dtype=FLOAT),
                None,
                -1,
                -1,
                5,
                0,
                2,
                True,
                1,
                [1, 4],
                0,
                OUT,
                OUT,
                OUT,
                Out(FLOAT),
            ],
            in_range,
        ),
        row(
            "MoeFinalizeRoutingV2",
            lambda t: [t(10, 7), SLOTS, t(5, 7), t(5, 7), t(5, 7), t(5, 2), EXPERTS, 0],
            finalize,
        ),
        row(
            "MoeFinalizeRoutingV2",
            lambda t: [t(3, 3, 7), SLOTS - 1, t(5, 7), t(5, 7), t(5, 7), t(5, 2), EXPERTS, 3],
            finalize,
        ),
        row("MoeTokenPermute", lambda t: [t(5, 7), EXPERTS, 8, False], lambda x, *_: [x[ORDER[:8] // 2], SLOTS]),
        row(
            "MoeTokenPermuteGrad", lambda t: [t(8, 7), SLOTS, 2, False], lambda dy, *_: unpermute(dy, torch.ones(5, 2))
        ),
        row(
            "MoeTokenUnpermute",
            lambda t: [t(10, 7), SLOTS, t(5, 2), False, None],
            lambda rows, _, probs, *rest: unpermute(rows, probs),
        ),
        row("MoeTokenUnpermuteGrad", lambda t: [t(8, 7), t(5, 7), SLOTS, t(5, 2), False, None], unpermute_gradients),
        row(
            "ScatterPaCache",
            lambda t: [t(3, 2, 6), t(3, 4, 2, 6), ints(9, -1, 2), None, None, None, "Norm"],
            lambda *given: scattered(*given[:3]),
            [*CUBE, torch.int8],
        ),
        row(
            "ScatterPaKvCache",
            lambda t: [
                t(3, 2, 6),
                t(3, 3, 5, 4),
                ints(9, -1, 2),
                t(3, 2, 4),
                t(3, 2, 5, 4),
                None,
                None,
                None,
                "PA_NZ",
                "None",
                None,
                None,
            ],
            lambda k, keys, slots, v, values, *_: [scattered(k, keys, slots, True), scattered(v, values, slots, True)],
        ),
        *(
            row(
                "GatherPaKvCache",
                lambda t, lengths=lengths: [
                    t(3, 4, 2, 6),
                    t(3, 4, 2, 5),
                    ints(2, -1, 1, 0).reshape(2, 2),
                    ints(*lengths),
                    OUT,
                    OUT,
                    ints(0, 2),
                    "Norm",
                    len(lengths) == 3,
                ],
                gathered,
            )
            for lengths in ([3, 3], [0, 3, 6])
        ),
        *(
            row("KvRmsNormRopeCache", lambda t, mode=mode: kv_arguments(t, mode), kv_cache, HALVES)
            for mode in ("Norm", "PA", "PA_NZ")
        ),
        row(
            "KvRmsNormRopeCacheV2",
            lambda t: [
                t(2, 1, 2, 32),
                *kv_arguments(t, "PA")[1:5],
                t(2, 5, 1, 32, dtype=torch.int8),
                t(2, 5, 1, 8),
                t(32, dtype=FLOAT),
                None,
                None,
                None,
                t(2, 1, 2, 8),
                1e-5,
                "PA",
                True,
            ],
            kv_cache,
            HALVES,
        ),
        row(
            "RecurrentGatedDeltaRule",
            lambda t: [
                *vectors(t),
                t(7, 4, 3, 6),
                ints(2, 3),
                ints(6, 0, 3, 2, 5),
                t(5, 4, high=0, dtype=FLOAT),
                t(5, 4, 6, high=0, dtype=FLOAT),
                ints(1, 2),
                0.5,
            ],
            delta_rule,
        ),
        row(
            "ChunkGatedDeltaRule",
            lambda t: [*vectors(t), t(2, 4, 3, 6), ints(2, 3), 0.5, t(5, 4, high=0, dtype=FLOAT)],
            lambda *given: delta_rule(*given[:6], [0, 0, 1, 1, 1], given[7], torch.zeros(5, 4, 6), [1, 1], 0.5)[::-1],
        ),
    ]
)


def test_a_cache_is_updated_where_it_lies():
    cache = torch.zeros(64, 16, 2, 8)
    assert call("ScatterPaCache", torch.ones(1, 2, 8), cache, ints(5), None, None, None, "Norm") == 0
    assert cache.sum() == cache[0, 5].sum() == 16


def test_indices_on_the_device_are_checked():
    with pytest.raises(AclError, match="aclrtSynchronizeStream.*slot"):
        call("ScatterPaCache", torch.ones(1, 2, 8), torch.ones(2, 4, 2, 8), ints(8), None, None, None, "Norm")
    with pytest.raises(AclError, match="aclrtSynchronizeStream.*row"):
        call("MoeTokenUnpermute", torch.ones(2, 3), ints(0, 2), None, False, None, torch.ones(2, 3))


def test_refusals():
    x = torch.ones(2, 4)
    refused("MoeGatingTopKSoftmax", x, None, 5, x, x.int(), x.int(), match="k is 5")
    refused("ScatterPaCache", x, torch.ones(2, 4, 2, 8), ints(0, 1), None, None, None, "Norm", match="key and keyCache")
