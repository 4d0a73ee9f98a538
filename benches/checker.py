"""What the checker costs: its slowdown on a model, and its resident memory over many tasks.

make toolkit PROFILE=release venv && PYTHONPATH=tests/python build/venv/bin/python benches/checker.py resnet50.om
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

from harness import TOOLKIT

ROUNDS = 5


def figures(program: Path, *words: object, checked: bool) -> list[float]:
    environment = os.environ | {"SOFTACL_CHECK": str(int(checked)), "SOFTACL_CHECK_SKIP": "leak"}
    output = subprocess.check_output([program, *map(str, words)], env=environment, text=True)
    return [float(line) for line in output.split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a compiled model of fixed shapes")
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--tasks", type=int, default=1_000_000)
    options = parser.parse_args()
    libraries = TOOLKIT / "lib64"
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(__file__).with_suffix(".c"), Path(folder, "bench")
        build = ["cc", "-O2", "-Wall", "-Wextra", "-Werror", str(source), f"-o{program}", f"-I{TOOLKIT / 'include'}"]
        subprocess.run([*build, f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lascendcl"], check=True)

        times: dict[bool, list[float]] = {False: [], True: []}
        for checked in [False, True] * ROUNDS:
            times[checked] += figures(program, "time", options.model, options.runs, checked=checked)
        plain, watched = min(times[False]), min(times[True])
        print(f"{options.model.name}: {plain:.2f} ms, checked {watched:.2f} ms, ratio {watched / plain:.3f}")

        start = time.perf_counter()
        resident = figures(program, "memory", options.tasks, checked=True)
        microseconds = (time.perf_counter() - start) * 1e6 / options.tasks
        print(f"{options.tasks} checked tasks, {microseconds:.1f} us each; resident KiB after each tenth:")
        print(*(f"{kib:.0f}" for kib in resident), f"ratio of last to third {resident[-1] / resident[2]:.3f}")


if __name__ == "__main__":
    main()
