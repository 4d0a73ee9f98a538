"""`softacl bench`."""

import subprocess
from pathlib import Path

import pytest

from harness import TOOLKIT, compile_model, make_model, node, softacl

RELU = make_model([node("Relu", "x", "y")], {"x": ["n", 3]})


def inputs_timed(model, *words):
    done = softacl("bench", model, "--seconds=0", *words)
    assert done.returncode == 0, done.stderr
    inputs = [line.removeprefix("inputs").strip() for line in done.stdout.splitlines() if line.startswith("inputs")]
    assert done.stdout.count("\nlatency") == len(inputs)
    return inputs


@pytest.mark.parametrize(
    ("flags", "words", "batches"),
    [
        (["--input_shape=x:2,3"], [], [2]),
        (["--input_shape=x:-1,3", "--dynamic_batch_size=1,4"], [], [1, 4]),
        (["--input_shape=x:1~8,3"], [], [8]),
        (["--input_shape=x:-1,3"], ["--input-shape=x:5,3"], [5]),
    ],
)
def test_each_plan_is_timed(flags, words, batches, tmp_path):
    model = compile_model(RELU, tmp_path / "m", *flags)
    assert inputs_timed(model, *words) == [f"float32[{batch}, 3]" for batch in batches]


def test_a_custom_operator_is_timed_once_it_is_allowed(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/extending/custom-operators.md").read_text()
    example, library = page.split("```c\n")[1].split("```")[0], tmp_path / "square.so"
    compiler = ["cc", "-shared", "-fPIC", f"-I{TOOLKIT}/include", "-xc", "-", "-o", library]
    subprocess.run(compiler, input=example, text=True, check=True)
    square = make_model([node("Square", "x", "y", domain="com.example")], {"x": [4]})
    model = compile_model(square, tmp_path / "m", f"--custom_op_library={library}")

    assert "SOFTACL_ALLOW_EMBEDDED_CODE" in softacl("bench", model).stderr
    monkeypatch.setenv("SOFTACL_ALLOW_EMBEDDED_CODE", "1")
    assert inputs_timed(model) == ["float32[4]"]
