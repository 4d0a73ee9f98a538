"""Attention over a cache that is only partly filled, whose masked end the kernel skips."""

import numpy as np
import pytest

from harness import check_model, make_model, node, random_array

KEYS = 200


@pytest.mark.parametrize("queries", [1, 3, 7, 30])
def test_every_unmasked_key_counts(queries):
    nodes = [
        node("Transpose", "keys", "columns", perm=[0, 2, 1]),
        node("MatMul", "queries columns", "scores"),
        node("Add", "scores mask", "masked"),
        node("Softmax", "masked", "shares"),
        node("MatMul", "shares values", "mixed"),
    ]
    operands = {
        "queries": random_array(2, queries, 12) / 4,
        "keys": random_array(2, KEYS, 12),
        "values": random_array(2, KEYS, 20),
    }

    def run(filled, stray):
        """The two heads see different keys, and the first query of one also sees a stray key."""
        mask = np.full((2, queries, KEYS), -np.inf, np.float32)
        mask[0, :, :filled] = mask[1, :, : KEYS + 1 - filled] = mask[0, 0, stray] = 0
        return operands | {"mask": mask}

    runs = [run(filled, 0) for filled in (1, 63, 64, 65, 128, 129, 192, 193, KEYS)]
    runs += [run(5, stray) for stray in (64, 127, 191, KEYS - 1)]
    check_model(make_model(nodes, runs[0]), *runs)
