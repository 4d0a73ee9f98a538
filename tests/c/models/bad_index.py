"""The checker's cases use models/manager.py's models, and this one, which fails on a bad index."""

import numpy as np

from harness import compile_model, make_model, node

table = {"table": np.ones(4, np.float32)}
gather = make_model([node("Gather", "table index", "y")], {"index": np.zeros(1, np.int64)}, constants=table)
compile_model(gather, "checked_gather")
