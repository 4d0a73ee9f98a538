"""A language model on softacl's decoder beside ONNX Runtime and llama.cpp; its swaps and memory. `make bench-llm`"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import export
import numpy as np
from checkpoint import Checkpoint, find_model
from graph import ChunkWriter
from peers import FusedWriter, LlamaCpp, OnnxRuntime, Round

OURS, ONE_RESIDENT = "softacl", "softacl, one variant resident"
MIB = 1 << 20


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--model", default=export.DEFAULT_MODEL, help="a name on Hugging Face, or a folder")
    parser.add_argument("--chunks", type=export.positive, default=1, help="how many softacl runs")
    parser.add_argument("--context", type=export.positive, default=1024, help="slots in each cache")
    parser.add_argument("--prompt-tokens", type=export.positive, default=128, help="random tokens")
    parser.add_argument("--steps", type=export.positive, default=64, help="tokens to generate")
    parser.add_argument("--rounds", type=export.positive, default=3, help="engines take turns; the best round counts")
    parser.add_argument("--threads", type=export.positive, default=len(os.sched_getaffinity(0)), help="for each engine")
    parser.add_argument("--llama-bench", default=shutil.which("llama-bench"), help="llama.cpp's program")
    return parser.parse_args()


def build_program(folder: Path) -> Path:
    toolkit, program = Path(os.environ["ASCEND_HOME_PATH"]), folder / "decode"
    includes = [f"-I{toolkit / 'include'}", f"-I{Path(export.__file__).parent}"]
    command = ["c++", "-std=c++17", "-O2", "-Wall", "-Wextra", "-Werror", str(Path(__file__).with_name("decode.cpp"))]
    subprocess.run([*command, *includes, f"-o{program}", f"-L{toolkit / 'lib64'}", "-lascendcl"], check=True)
    return program


def our_round(program: Path, chunk_flags: int, swaps: int, prompt: list[int], steps: int) -> Round:
    command = [program, program.with_name("model"), chunk_flags, steps, swaps, *prompt]
    return json.loads(subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout)


def race(options: argparse.Namespace, checkpoint: Checkpoint, folder: Path) -> dict[str, list[Round]]:
    flags = [f"--model={checkpoint.folder}", f"--chunks={options.chunks}", f"--context={options.context}"]
    export.export(export.parse_arguments([str(folder / "model"), *flags]))
    program, threads = build_program(folder), options.threads
    os.environ["SOFTACL_THREADS"] = str(threads)
    plain = OnnxRuntime(ChunkWriter(folder / "plain.onnx", checkpoint, options.context), threads)
    fused = OnnxRuntime(FusedWriter(folder / "fused.onnx", checkpoint, options.context), threads)
    engines: dict[str, Callable[[list[int], int], Round]] = {
        OURS: partial(our_round, program, 1, 10),
        "ONNX Runtime, the same graph": plain.round,
        "ONNX Runtime, GroupQueryAttention": fused.round,
    }
    if options.llama_bench and checkpoint.config["model_type"] != "qwen3":
        peer = LlamaCpp(options.llama_bench, checkpoint, folder / "model.gguf", threads)
        engines["llama.cpp, float16"] = peer.round
    else:
        print("llama.cpp is left out: it needs --llama-bench, and a model with plain Llama layers", file=sys.stderr)

    prompt = np.random.default_rng(0).integers(0, checkpoint.architecture.vocabulary, options.prompt_tokens).tolist()
    rounds: dict[str, list[Round]] = {name: [] for name in engines}
    for _ in range(options.rounds):
        for name, run_round in engines.items():
            rounds[name].append(run_round(prompt, options.steps))
    rounds[ONE_RESIDENT] = [our_round(program, 0, 3, prompt, options.steps)]
    return rounds


def report(options: argparse.Namespace, checkpoint: Checkpoint, rounds: dict[str, list[Round]]) -> None:
    def best(name: str, key: str) -> float:
        return min(each[key] for each in rounds[name])

    step = best(OURS, "step")
    print(f"{options.model}: {options.threads} threads, {options.chunks} chunks, a context of {options.context}")
    print(f"{'tokens/s':34}{f'prompt of {options.prompt_tokens}':>15}{f'next {options.steps}':>10}   softacl's ratio")
    for name in [name for name in rounds if name != ONE_RESIDENT]:
        prompt_seconds, step_seconds = best(name, "prompt"), best(name, "step")
        ratios = f"{prompt_seconds / best(OURS, 'prompt'):.2f}x, {step_seconds / step:.2f}x"
        print(f"{name:34}{options.prompt_tokens / prompt_seconds:15.1f}{1 / step_seconds:10.1f}   {ratios}")

    model = checkpoint.architecture
    weights = 4 * sum(weight.size for _, weight in checkpoint.weights())
    caches = 4 * 2 * model.layers * model.cache_heads * options.context * model.head_width
    print(f"float32 weights {weights / MIB:.0f} MiB, caches {caches / MIB:.0f} MiB")
    for name in (OURS, ONE_RESIDENT):
        swap, peak = best(name, "swap"), max(each["peak"] for each in rounds[name])
        print(f"{name}: a swap takes {swap * 1e3:.4f} ms, {swap / step:.2%} of a step; ", end="")
        print(f"peak resident memory {peak / MIB:.0f} MiB, {peak / (weights + caches):.2f}x weights and caches")

    expected = rounds[OURS][0]["tokens"]
    if differing := [name for name in rounds if rounds[name][0].get("tokens", expected) != expected]:
        sys.exit(f"these chose other tokens than softacl: {'; '.join(differing)}")


def main() -> None:
    options = parse_arguments()
    checkpoint = Checkpoint(find_model(options.model))
    with tempfile.TemporaryDirectory() as folder:
        report(options, checkpoint, race(options, checkpoint, Path(folder)))


if __name__ == "__main__":
    main()
