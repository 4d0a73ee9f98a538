"""The source keeps to the layers of docs/architecture.md."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "src"
BASE = {"tensor", "error", "sys"}
ENGINE = {"plan", "graph", "ops", "kernels"}
MAY_USE = {
    "ffi": {"cli", "model", "inspect", "media", "runtime", *ENGINE, *BASE},
    "cli": {"model", "inspect", "media", "runtime", *ENGINE, *BASE},
    "model": {"media", "runtime", *ENGINE, *BASE},
    "inspect": {"runtime", "plan", "graph", *BASE},
    "media": {"runtime", "kernels", *BASE},
    "runtime": {"kernels", *BASE},
    "plan": {"graph", "ops", "kernels", "tensor", "sys"},
    "graph": {"ops", "tensor", "sys"},
    "ops": {"kernels", "tensor", "sys"},
    "kernels": {"sys"},
    "tensor": set(),
    "error": set(),
    "sys": set(),
    "bin": set(),
}
MAY_BE_UNSAFE = (
    *("ffi/", "kernels/", "sys/", "bin/launcher/"),
    *("tensor/region.rs", "runtime/memory/", "runtime/copy.rs", "model/manager/memory.rs"),
    *("plan/execute.rs", "plan/memory.rs", "plan/observer.rs", "plan/program.rs", "plan/weights.rs", "plan/control/"),
    *("ops/io.rs", "ops/evaluate.rs", "plan/tune/tests/"),
    *("model/abi/", "model/custom/"),
)
CODE = {str(path.relative_to(SOURCE)): re.sub(r"//.*", "", path.read_text()) for path in SOURCE.rglob("*.rs")}


def folders_named(file, code):
    """By `crate::`, or by enough of `super::` to reach the crate's root."""
    depth = file.count("/") + (not file.endswith("/mod.rs"))
    starts = re.findall(rf"(?:crate::|(?:super::){{{depth}}})(\w+|\{{[^;]*)", code)
    return {name for start in starts for name in re.findall(r"(?<![:\w])\w+", start)} & MAY_USE.keys()


def test_every_folder_has_a_layer():
    assert {path.name for path in SOURCE.iterdir() if path.is_dir()} == MAY_USE.keys()


@pytest.mark.parametrize("folder", MAY_USE)
def test_a_folder_uses_only_those_below_it(folder):
    files = {file: code for file, code in CODE.items() if file.startswith(f"{folder}/")}
    uses = {(file, used) for file, code in files.items() for used in folders_named(file, code)}
    assert {(file, used) for file, used in uses if used not in {folder, *MAY_USE[folder]}} == set()


def test_unsafe_stays_in_its_places():
    unsafe = [file for file, code in CODE.items() if re.search(r"\bunsafe\b", code)]
    assert [file for file in unsafe if not file.startswith(MAY_BE_UNSAFE)] == []
