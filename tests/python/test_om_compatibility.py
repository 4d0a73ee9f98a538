"""Files from earlier releases must keep loading. Never rewrite one in tests/data; add another."""

from pathlib import Path

import numpy as np

from harness import Model

DATA = Path(__file__).parents[1] / "data"


def test_version_1():
    """Compiled with batch gears 1 and 2, from a graph that computes:

    total += 1  (a variable, from 10)
    y = LeakyRelu(x @ w, alpha=0.5) + total if flag else -x
    """
    w = np.arange(9, dtype=np.float32).reshape(3, 3) - 4
    x = np.float32([[1, -2, 3], [4, 0, -1]])
    with Model(DATA / "version1.om") as model:
        assert model.names("Input") == ["x", "flag", "ascend_mbatch_shape_data"]
        assert model.names("Output") == ["choose:0:y", "count:0:new_total"]
        y, total = model.run(x, np.array(True), batch=2)
        np.testing.assert_allclose(y, np.maximum(x @ w, x @ w / 2) + 11)
        y, total = model.run(x[:1], np.array(False), batch=1)
        assert (y.tolist(), total.tolist()) == ((-x[:1]).tolist(), [12])
