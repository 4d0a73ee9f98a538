"""The model manager's overhead against ONNX Runtime's C API, and its resident memory over many runs and loads.

make toolkit PROFILE=release venv && PYTHONPATH=tests/python build/venv/bin/python benches/models.py
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import onnxruntime

from harness import TOOLKIT, compile_model, make_model, node, random_array


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1_000_000)
    parser.add_argument("--loads", type=int, default=10_000)
    counts = parser.parse_args()
    peer = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*"))
    libraries = TOOLKIT / "lib64"
    with tempfile.TemporaryDirectory() as folder:
        compile_model(make_model([node("Relu", "x", "y")], {"x": [16]}), Path(folder, "one_node"))
        layers = [node("MatMul", "x up", "wide"), node("Relu", "wide", "cut"), node("MatMul", "cut down", "y")]
        weights = {"up": random_array(16, 256), "down": random_array(256, 16)}
        compile_model(make_model(layers, {"x": [1, 16]}, constants=weights), Path(folder, "layers"))
        source, program = Path(__file__).with_suffix(".c"), Path(folder, "bench")
        build = ["cc", "-O2", "-Wall", "-Wextra", "-Werror", str(source), f"-o{program}", f"-I{TOOLKIT / 'include'}"]
        subprocess.run([*build, f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lascendcl", "-ldl"], check=True)
        subprocess.run([program, peer, str(counts.runs), str(counts.loads)], cwd=folder, check=True)


if __name__ == "__main__":
    main()
