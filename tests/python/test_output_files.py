"""Outputs that are not plain files, outputs that are inputs, and writers that are stopped."""

import contextlib
import json
import os
import signal
import stat
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

from harness import TOOLKIT, atc, make_model, node, random_array, softacl

BASE = ["--model=m.onnx", "--framework=5", "--output=m", "--soc_version=Ascend910B1"]
TO_JSON = ["--mode=1", "--om=m.onnx", "--framework=5"]


def save(weights, **options):
    nodes = [node("Add", f"x w{at}", f"y{at}") for at in range(len(weights))]
    constants = {f"w{at}": each for at, each in enumerate(weights)}
    onnx.save(make_model(nodes, {"x": [1]}, [each.output[0] for each in nodes], constants), "m.onnx", **options)


@pytest.fixture(autouse=True)
def in_a_folder_with_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save([random_array(8)])


def test_a_pipe_is_written_to():
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        assert atc(*TO_JSON, "--json=pipe").returncode == 0
        assert json.load(reader)["graph"]["op"][0]["type"] == "Add"
    assert stat.S_ISFIFO(os.lstat("pipe").st_mode)


def test_a_link_to_a_descriptor_writes_after_what_is_there():
    os.symlink("/proc/self/fd/1", "stdout")
    with open("log", "w") as log:
        subprocess.run([TOOLKIT / "bin/atc", *TO_JSON, "--json=stdout"], stdout=log, check=True)
    lines = Path("log").read_text().splitlines()
    assert lines[0].startswith("ATC start") and "graph" in json.loads("".join(lines[1:-2]))


@pytest.mark.parametrize("dangling", [False, True])
def test_links_are_followed(dangling):
    os.mkdir("store")
    os.symlink("store/current", "m.om")
    os.symlink("real", "store/current")
    if not dangling:
        Path("store/real").write_text("earlier")
    assert atc(*BASE).returncode == 0
    assert os.path.islink("m.om") and os.path.islink("store/current")
    assert softacl("info", "store/real").returncode == 0


def test_a_loop_of_links_is_refused():
    os.symlink("m.om", "m.om")
    assert "E13001" in atc(*BASE).stdout


@pytest.mark.parametrize("mode", [0o600, 0o666, 0o755])
def test_a_file_keeps_its_mode(mode):
    Path("m.om").touch()
    os.chmod("m.om", mode)
    assert atc(*BASE).returncode == 0
    assert stat.S_IMODE(os.stat("m.om").st_mode) == mode


@pytest.mark.parametrize("target", ["m.onnx", "alias", "data", "keep"])
def test_atc_replaces_no_input(target):
    save([random_array(8)], save_as_external_data=True, location="data", size_threshold=0)
    os.symlink("m.onnx", "alias")
    Path("keep").write_text("Add")
    before = Path(target).read_bytes()
    assert "it is an input" in atc(*BASE, "--keep_dtype=keep", f"--check_report={target}").stdout
    assert Path(target).read_bytes() == before


def test_a_report_never_replaces_the_model():
    atc(*BASE)
    before = Path("m.om").read_bytes()
    assert "also the model's file" in atc(*BASE, "--check_report=./m.om", "--input_shape=absent:1").stdout
    assert Path("m.om").read_bytes() == before


def test_softacl_replaces_no_input():
    atc(*BASE)
    before = Path("m.om").read_bytes()
    assert "it is an input" in softacl("bundle", "--output=m.om", "m.om").stderr
    assert "it is an input" in softacl("check", "--json=m.om", "cat", "m.om").stderr
    assert Path("m.om").read_bytes() == before


def holds_a_draft(process):
    with contextlib.suppress(OSError):
        return any(os.readlink(each).endswith("(deleted)") for each in Path(f"/proc/{process.pid}/fd").iterdir())
    return False


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_atc_leaves_nothing(number):
    save([np.full(4 << 20, at, np.float32) for at in range(4)])
    words = [TOOLKIT / "bin/atc", *BASE, "--output=new/m", "--external_weight=1"]
    with subprocess.Popen(
        words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        while process.poll() is None and not holds_a_draft(process):
            pass
        process.send_signal(number)
    assert os.listdir() == ["m.onnx"] or softacl("info", "new/m.om").returncode == 0
    assert not list(Path().rglob(".*"))


@pytest.mark.parametrize(("limit", "status"), [("-n 16", 0), ("-f 1", 255)])
def test_limits_leave_no_temporary_file(limit, status):
    save([random_array(8, seed=seed) for seed in range(40)])
    words = ["sh", "-c", f'ulimit {limit}; exec "$@"', "sh", TOOLKIT / "bin/atc", *BASE, "--external_weight=1"]
    assert subprocess.run(words, capture_output=True).returncode == status
    assert sorted(os.listdir()) == (["m.onnx"] if status else ["m.om", "m.onnx", "weight"])
    assert len(list(Path().glob("weight/*"))) == (0 if status else 40)
