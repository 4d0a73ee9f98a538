"""The manager's commands, and the memory that real-sized weights take."""

import os
import subprocess
import sys

import numpy as np
import pytest

from harness import TOOLKIT, AtcError, compile_model, make_model, node, random_array, softacl

SIDE = 2048
WEIGHT_BYTES = SIDE * SIDE * 4
GROWTH = f"""
import pathlib, resource, sys, numpy, harness
def resident():
    return int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
harness.library()
before = resident()
models = [harness.Model(pathlib.Path(sys.argv[1])) for _ in range(2)]
for model in models:
    model.run(numpy.ones((1, {SIDE}), "f"), batch=1 if model.count("Input") == 2 else None)
print(resident() - before)
"""


def with_variable(folder, name, length):
    model = make_model([node("Add", "x bias", "y")], {"x": [length]}, constants={"bias": np.ones(length, "f")})
    return compile_model(model, folder / name, "--variables=bias")


@pytest.mark.parametrize("flags", ["x:1,{}", "x:-1,{}", "x:-1,{} --dynamic_batch_size=1,2"])
def test_two_instances_hold_one_copy_of_the_weights(tmp_path, flags):
    model = make_model([node("MatMul", "x w", "y")], {"x": ["n", SIDE]}, constants={"w": random_array(SIDE, SIDE)})
    om = compile_model(model, tmp_path / "wide", *f"--input_shape={flags.format(SIDE)}".split())
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "SOFTACL_HOME": str(TOOLKIT)}
    growth = int(subprocess.check_output([sys.executable, "-c", GROWTH, om], env=environment))
    assert WEIGHT_BYTES <= growth < 1.8 * WEIGHT_BYTES


def test_a_refused_bundle_names_the_cause_and_keeps_the_old_file(tmp_path):
    short, long, bundle = with_variable(tmp_path, "short", 2), with_variable(tmp_path, "long", 3), tmp_path / "new/b.om"
    assert softacl("bundle", "-o", bundle, short, short).returncode == 0
    for member, cause in [(long, "variable 'bias' is both"), (bundle, "is a bundle"), ("missing.om", "missing.om")]:
        refused = softacl("bundle", "-o", bundle, short, member)
        assert (refused.returncode, cause in refused.stderr) == (1, True)
    assert "bundle of 2 models" in softacl("info", bundle).stdout


def test_atc_says_why_a_library_cannot_be_used(tmp_path):
    model = make_model([node("Neg", "x", "y")], {"x": [1]})
    (tmp_path / "text.so").write_text("no library" * 20)
    (tmp_path / "empty.c").write_text("int unrelated;")
    subprocess.run(["cc", "-shared", "-fPIC", "empty.c", "-o", "empty.so"], cwd=tmp_path, check=True)
    for library, cause in [("missing", "E10410"), ("text", "ELF header"), ("empty", "softaclGetOpLibrary")]:
        with pytest.raises(AtcError, match=cause):
            compile_model(model, tmp_path / "model", f"--custom_op_library={tmp_path / library}.so")
