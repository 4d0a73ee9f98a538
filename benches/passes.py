"""How matching and replacing scale: the time that a pass adds to a compile, for each node, at two graph sizes.

A ratio of 1 is linear.

make toolkit PROFILE=release venv && PYTHONPATH=tests/python build/venv/bin/python benches/passes.py
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx

from harness import make_model, node
from harness.passes import EXAMPLES, build_native_pass, compile_with_passes, write_pass

# Two outputs, so every match needs the search among siblings and the check for cycles.
SIBLINGS = """
@register_fusion_pass(name="Siblings", stage=PassStage.AFTER_INFER_SHAPE)
class Siblings(PatternFusionPass):
    @pattern
    def pair(self, inputs):
        return es.Sin(inputs[0]), es.Cos(inputs[0])
    def replacement(self, match):
        return self.pair(GraphBuilder().create_inputs(1))
"""


def layers(count: int) -> onnx.ModelProto:
    """Five nodes a layer, with one match of each pattern. All layers share their weights."""
    nodes = []
    for at in range(count // 5):
        nodes += [node("MatMul", f"v{at} w", f"p{at}"), node("Add", f"p{at} bias", f"a{at}")]
        nodes += [node("Sin", f"a{at}", f"s{at}"), node("Cos", f"a{at}", f"c{at}")]
        nodes.append(node("Mul", f"s{at} c{at}", f"v{at + 1}"))
    return make_model(nodes, {"v0": [2, 4]}, constants={"w": np.eye(4, dtype="f"), "bias": np.ones(4, "f")})


def best_time(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def added_time(folder: Path, count: int, name: str, passes: Path | str, repeats: int) -> float:
    """Seconds for each node, beyond a compile that loads the pass and has it switched off."""
    model = layers(count)

    def compile_model(switch: str) -> None:
        flags = ["--dump_graph=", f"--optimization_switch=ALL:off;{name}:{switch}"]
        compiled = compile_with_passes(folder, model, passes, *flags, ASCEND_OPP_PATH=str(folder))
        assert switch == "off" or compiled.counts(name) == (count // 5, count // 5)

    return (best_time(lambda: compile_model("on"), repeats) - best_time(lambda: compile_model("off"), repeats)) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs=2, default=[5_000, 50_000])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build_native_pass(EXAMPLES / "matmul_add_to_gemm.c", folder)
        cases: dict[str, Path | str] = {
            "MatMulAddToGemmInC": "",
            "MatMulAddToGemm": EXAMPLES / "matmul_add_to_gemm.py",
            "Siblings": write_pass(folder, SIBLINGS),
        }
        few, many = arguments.nodes
        for case, passes in cases.items():
            small, large = (added_time(folder, count, case, passes, arguments.repeats) * 1e6 for count in (few, many))
            print(f"{case:20} {small:6.1f} us a node at {few}, {large:6.1f} at {many}: ratio {large / small:.2f}")


if __name__ == "__main__":
    main()
