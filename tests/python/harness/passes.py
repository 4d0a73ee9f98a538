"""Compiles with passes, and reads what they did."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from .client import Model
from .oracle import assert_close, onnxruntime_results
from .toolkit import TOOLKIT, AtcError, name_plainly

EXAMPLES = Path(__file__).parents[3] / "python/examples/passes"
C_EXAMPLES = Path(__file__).parents[3] / "c_examples/passes"
PRELUDE = "from ge import es\nfrom ge.es import GraphBuilder\nfrom ge.graph import *\nfrom ge.passes import *\n"


@dataclass
class Compiled:
    folder: Path
    source: onnx.ModelProto
    printed: str

    def dumps(self) -> list[Path]:
        return sorted((self.folder / "dump").glob("*.onnx"))

    def final(self) -> onnx.ModelProto:
        return onnx.load(self.dumps()[-1])

    def operators(self) -> list[str]:
        return [node.op_type for node in self.final().graph.node]

    def counts(self, name: str) -> tuple[int, int]:
        counts = json.loads((self.folder / "fusion_result.json").read_text())["graph_fusion"][name]
        return counts["match_times"], counts["effect_times"]

    def run(self, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        with Model(self.folder / "model.om") as model:
            return model.run(*(inputs[name] for name in model.names("Input")))

    def check(self, inputs: Mapping[str, np.ndarray]) -> None:
        """The compiled model, and ONNX Runtime on the last dump, both give ONNX Runtime's results for the source."""
        expected = onnxruntime_results(self.source, inputs)
        assert_close(self.run(inputs), expected)
        assert_close(onnxruntime_results(self.final(), inputs), expected)


def write_pass(folder: Path, code: str, name: str = "user_pass.py") -> Path:
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(PRELUDE + textwrap.dedent(code))
    return folder / name


def build_native_pass(source: Path, package: Path) -> None:
    """Installs a library of passes into an operator package."""
    folder = package / "vendors/test/custom_fusion_passes"
    folder.mkdir(parents=True, exist_ok=True)
    flags = ["-shared", "-fPIC", "-O1", "-Wall", "-Wextra", "-Werror", f"-I{TOOLKIT}/include"]
    subprocess.run(["cc", *flags, str(source), "-o", str(folder / f"lib{source.stem}.so")], check=True)


def compile_with_passes(
    folder: Path, model: onnx.ModelProto, passes: Path | str = "", *flags: str, **variables: str
) -> Compiled:
    """Runs atc in `folder`, with this interpreter as python3 and with dumps."""
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    shutil.rmtree(folder / "dump", ignore_errors=True)
    search_path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = {**os.environ, "PATH": search_path, "ASCEND_GE_PY_PASS_PATH": str(passes), **variables}
    words = ["--model=model.onnx", "--framework=5", "--output=model", "--soc_version=Ascend910B1", "--dump_graph=dump"]
    command = [str(TOOLKIT / "bin/atc"), *words, *flags]
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder, env=environment, timeout=300)
    if done.returncode == 255:
        raise AtcError(done.stdout + done.stderr)
    done.check_returncode()
    name_plainly(folder / "model")
    return Compiled(folder, model, done.stdout + done.stderr)
