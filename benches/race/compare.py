"""softacl beside ONNX Runtime and, if it is installed, OpenVINO: latency, time to the first result, and memory.

make bench ARGS="resnet50.onnx=image:1,3,224,224 --threads 2 --chart docs/reference/performance.svg"
"""

import argparse
import html
import importlib.util
import os
import statistics
import tempfile
from pathlib import Path

import engines
import numpy as np
import onnx
from samples import SAMPLES

from harness import compile_model


def feeds_of(path: Path, shapes: str) -> dict[str, np.ndarray]:
    """Noise for floats and ones for other types, at the typed shapes or else the model's own."""
    graph = onnx.load(path, load_external_data=False).graph
    entries = (entry.rpartition(":") for entry in shapes.split(";") if entry)
    typed = {name: [int(dim) for dim in dims.split(",") if dim] for name, _, dims in entries}
    constants, random, feeds = {each.name for each in graph.initializer}, np.random.default_rng(0), {}
    for each in (each for each in graph.input if each.name not in constants):
        shape = typed.get(each.name, [dim.dim_value for dim in each.type.tensor_type.shape.dim])
        dtype = onnx.helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type)
        feeds[each.name] = (random.standard_normal(shape) if dtype.kind == "f" else np.ones(shape)).astype(dtype)
    return feeds


def name_of(path: Path) -> str:
    return path.parent.name if path.stem == "model" else path.stem


def race(name: str, job: engines.Job, field: list[engines.Engine], rounds: int) -> float:
    """Prints a row, and gives the median over the rounds of the faster peer's time over ours."""
    times, starts = engines.take_turns([(engine, job) for engine in field], rounds)
    speedup = statistics.median(min(peers) / ours for ours, *peers in zip(*times, strict=True))
    latency = " / ".join(f"{statistics.median(own):.1f}" for own in times)
    first, memory = (" / ".join(f"{figure:.0f}" for figure in column) for column in zip(*starts, strict=True))
    print(f"| {name} | {latency} | {speedup:.2f} | {first} | {memory} |", flush=True)
    return speedup


def chart(speedups: dict[str, float]) -> str:
    left, unit, row = 130, 380 / max(*speedups.values(), 1), 24
    bottom = row * (len(speedups) + 1)
    parts = [f'<text x="{left}" y="16">Speed-up over the faster peer; the line is a tie</text>']
    for index, (name, speedup) in enumerate(speedups.items(), 1):
        y, end = index * row, left + speedup * unit
        parts.append(f'<text x="{left - 8}" y="{y + 16}" text-anchor="end">{html.escape(name)}</text>')
        parts.append(f'<rect x="{left}" y="{y + 3}" width="{end - left:.0f}" height="18" fill="#4878a8"/>')
        parts.append(f'<text x="{max(end, left + unit) + 6:.0f}" y="{y + 16}">{speedup:.2f}</text>')
    parts.append(f'<path d="M{left + unit:.0f} {row}V{bottom}" stroke="#222"/>')
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="560" height="{bottom + 8}" font-family="sans-serif"'
    return "\n".join([f'{head} font-size="13">', '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="FILE[=SHAPES]", help="default: three generated networks")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    options = parser.parse_args()
    field: list[engines.Engine] = [engines.softacl, engines.onnx_runtime]
    field += [engines.openvino] if importlib.util.find_spec("openvino") else []
    print("Each cell:", " / ".join(engine.__name__ for engine in field), f"on {options.threads} threads\n")
    print("| Model | Latency, ms | Speed-up | First result, ms | Memory, MiB |\n|---|---|---|---|---|")
    speedups = {}
    with tempfile.TemporaryDirectory() as folder:
        models = [(Path(path), shapes) for path, _, shapes in (model.partition("=") for model in options.models)]
        for sample in () if models else SAMPLES:
            models.append((Path(folder, f"{sample.__name__}.onnx"), ""))
            onnx.save(sample(), models[-1][0])
        for path, shapes in models:
            name = name_of(path)
            om = compile_model(path, Path(folder, "compiled"), f"--input_shape={shapes}")
            job = engines.Job(path, om, feeds_of(path, shapes), options.threads)
            speedups[name] = race(name, job, field, options.rounds)
    print(f"\nGeometric mean speed-up: {statistics.geometric_mean(speedups.values()):.2f}")
    if options.chart:
        options.chart.write_text(chart(speedups))


if __name__ == "__main__":
    main()
