"""The models of the chunk_*.c tests. Their results are exact in float32, so C can work them out."""

import numpy as np

from harness import compile_model, make_model, node

# y = x + total, and new_total = total + the sum of x's rows.
tally = make_model(
    [
        node("Add", "x total", "y"),
        node("ReduceSum", "x rows", "sum", keepdims=0),
        node("Add", "total sum", "new_total"),
    ],
    {"x": ["batch", 4], "total": [4]},
    ["y", "new_total"],
    {"rows": [0]},
)
for batch in (1, 3):
    compile_model(tally, f"tally{batch}", f"--input_shape=x:{batch},4;total:4")
compile_model(tally, "tally_gears", "--input_shape=x:-1,4;total:4", "--dynamic_batch_size=1,3")

# 4 MiB of weights.
heavy = make_model([node("MatMul", "x w", "y")], {"x": ["batch", 1024]}, constants={"w": np.eye(1024, dtype="f") / 3})
counter = make_model([node("Add", "x step", "y")], {"x": ["batch", 4]}, constants={"step": np.ones(4, np.float32)})
for batch in (1, 2):
    compile_model(heavy, f"heavy{batch}", f"--input_shape=x:{batch},1024")
    compile_model(counter, f"counter{batch}", f"--input_shape=x:{batch},4", "--variables=step")

# Writes one row of a cache of 1 MiB, and sums the new cache.
for operator, operands in {"ScatterND": "cache slot entry", "TensorScatter": "cache entry slot"}.items():
    shapes = {"ScatterND": ([1024, 256], [1, 1], [1, 256]), "TensorScatter": ([1, 1024, 256], [1], [1, 1, 256])}
    cache, slot, entry = shapes[operator]
    nodes = [node(operator, operands, "new_cache"), node("ReduceSum", "new_cache", "sum", keepdims=0)]
    model = make_model(
        nodes, {"cache": cache, "slot": (np.int64, slot), "entry": entry}, ["new_cache", "sum"], opset=24
    )
    compile_model(model, f"cache_{operator}")
