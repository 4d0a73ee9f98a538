"""How compiling and loading scale: time against nodes, and peak memory against weights.

make toolkit PROFILE=release venv && PYTHONPATH=tests/python build/venv/bin/python benches/compile_scale.py
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx

from harness import TOOLKIT, Model, compile_model, make_model, node

SIDE = 4096
LAYER_BYTES = SIDE * SIDE * 4
RUN = """
import sys, numpy, pathlib, harness
with harness.Model(pathlib.Path(sys.argv[1])) as model:
    assert numpy.allclose(model.run(numpy.ones(model.dims("Input", 0), "f"))[0], 1, atol=0.1)
"""


def time_chain(folder: Path, count: int) -> tuple[float, float]:
    """Seconds to compile and to load a chain in which every other node has a constant of its own."""
    nodes = [
        node("Add", f"v{at} c{at}", f"v{at + 1}") if at % 2 else node("Softmax", f"v{at}", f"v{at + 1}")
        for at in range(count)
    ]
    constants = {f"c{at}": np.full(8, at, np.float32) for at in range(1, count, 2)}
    onnx.save(make_model(nodes, {"v0": [8]}, constants=constants), folder / "chain.onnx")
    start = time.perf_counter()
    om = compile_model(folder / "chain.onnx", folder / "chain")
    compiled = time.perf_counter()
    with Model(om):
        return compiled - start, time.perf_counter() - compiled


def save_large_model(folder: Path, layers: int) -> Path:
    """Matrix products that each keep a vector of ones about as it is."""
    model = make_model([node("MatMul", f"v{at} w{at}", f"v{at + 1}") for at in range(layers)], {"v0": [1, SIDE]})
    with open(folder / "large.data", "wb") as data:
        for at in range(layers):
            weight = onnx.TensorProto(name=f"w{at}", data_type=onnx.TensorProto.FLOAT, dims=[SIDE, SIDE])
            weight.data_location = onnx.TensorProto.EXTERNAL
            weight.external_data.add(key="location", value="large.data")
            weight.external_data.add(key="offset", value=str(data.tell()))
            model.graph.initializer.append(weight)
            np.full((SIDE, SIDE), (1 + at * 1e-5) / SIDE, np.float32).tofile(data)
    (folder / "large.onnx").write_bytes(model.SerializeToString())
    return folder / "large.onnx"


def peak_bytes(*command: object) -> int:
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return usage.ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=40, help="of 64 MiB each")
    layers = parser.parse_args().layers
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flags = [f"--model={save_large_model(folder, layers)}", "--framework=5", f"--output={folder}/large"]
        compiling = peak_bytes(TOOLKIT / "bin/atc", *flags, "--soc_version=Ascend910B1")
        running = peak_bytes(sys.executable, "-c", RUN, folder / "large.om")
        weights = layers * LAYER_BYTES
        print(f"peak memory for {weights / 2**30:.1f} GiB of weights:", end=" ")
        print(f"{compiling / weights:.2f}x to compile, {running / weights:.2f}x to load and run")

        time_chain(folder, 10)  # Starts the runtime.
        small, large = time_chain(folder, 5_000), time_chain(folder, 50_000)
        for step, few, many in zip(["compile", "load"], small, large, strict=True):
            print(f"{step}: {few:.2f} s at 5,000 nodes, {many:.2f} s at 50,000: {many / few / 10:.2f}x per node")


if __name__ == "__main__":
    main()
