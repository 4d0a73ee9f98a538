"""A model whose results, for a subnormal input, show the rounding mode, flush-to-zero and traps."""

import numpy as np

from harness import compile_model, make_model, node

nodes = [
    node("Add", "one tiny", "folded"),
    node("Add", "x folded", "rounded"),
    node("Add", "x x", "doubled"),
    node("Sub", "x x", "zero"),
    node("Log", "zero", "logarithm"),
]
constants = {"one": np.float32(1), "tiny": np.float32(1e-10)}
inputs = {"x": np.zeros(1 << 17, np.float32)}
compile_model(make_model(nodes, inputs, ["rounded", "doubled", "logarithm"], constants), "float_environment")
