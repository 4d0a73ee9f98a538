"""`softacl check` on programs that use the torch_npu wheel."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from client import TOOLKIT

pytestmark = pytest.mark.skipif(not find_spec("torch_npu"), reason="the torch_npu wheel is not installed")

PROGRAM = """
import sys, torch, torch_npu
is_correct = sys.argv[1] == "correct"

net = torch.nn.Sequential(torch.nn.Linear(32, 64), torch.nn.GELU(), torch.nn.Dropout(), torch.nn.Linear(64, 8)).npu()
optimizer = torch.optim.AdamW(net.parameters())
for step in range(3):
    batch = torch.randn(16 + step, 32).pin_memory().to("npu", non_blocking=True)
    optimizer.zero_grad()
    net(batch).square().mean().backward()
    optimizer.step()
torch.npu.synchronize()

side = torch.npu.Stream()
doubled = batch * 2
if is_correct:
    side.wait_stream(torch.npu.current_stream())
with torch.npu.stream(side):
    shifted = doubled + 1
torch.npu.synchronize()

host = shifted.to("cpu", non_blocking=True)
if is_correct:
    torch.npu.synchronize()
host.sum()
print("ended")
"""


def findings(tmp_path, variant, **variables):
    program, report = tmp_path / "program.py", tmp_path / "report.json"
    program.write_text(PROGRAM)
    command = [TOOLKIT / "bin/softacl", "check", "--json", report, sys.executable, program, variant]
    ended = subprocess.run(command, env=os.environ | variables, cwd=tmp_path, stdout=subprocess.PIPE, text=True)
    verdict = json.loads(report.read_text())
    assert (ended.stdout, verdict["incomplete"]) == ("ended\n", [])
    assert ended.returncode == (0 if variant == "correct" else 86)
    return {each["rule"]: each["places"] for each in verdict["findings"]}


def lines(places):
    return [PROGRAM.splitlines()[place["stack"][0]["line"] - 1].strip() for place in places]


@pytest.mark.parametrize("queue", ["0", "1"])
def test_a_correct_program_has_no_finding(tmp_path, queue):
    assert findings(tmp_path, "correct", TASK_QUEUE_ENABLE=queue) == {}


def test_a_missing_wait_and_an_early_read_are_found(tmp_path):
    found = findings(tmp_path, "wrong")
    assert found.keys() == {"stream-race", "read-before-sync"}
    assert lines(found["read-before-sync"]) == ['host = shifted.to("cpu", non_blocking=True)', "host.sum()"]


def test_a_race_names_the_operators_that_pytorchs_thread_launched(tmp_path):
    places = findings(tmp_path, "wrong", TASK_QUEUE_ENABLE="1")["stream-race"]
    assert [place["call"] for place in places] == ["aclnnMuls", "aclnnAdds"]
    assert lines(places) == ["doubled = batch * 2", "shifted = doubled + 1"]
