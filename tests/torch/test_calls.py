"""What all operators share: lists, workspaces, int4, shapes that depend on data, and failures."""

import json
import time
from ctypes import byref, c_void_p

import pytest
import torch

from client import AclError, Arguments, Int4, acl, call
from table import check, refused


def test_a_list_can_have_hundreds_of_tensors():
    tensors = [torch.arange(length % 7, dtype=torch.float32) + length for length in range(600)]
    check("ForeachNeg", [tensors, tensors], [[-each for each in tensors]])


def test_a_refusal_names_the_element_of_a_list():
    x = torch.zeros(2)
    refused("ForeachNeg", [x, x, x], [x, x, torch.zeros(3)], match=r"out\[2\]")
    refused("ForeachNeg", [x, None], [x, x], match=r"tensors\[1\]")


def test_a_sleep_holds_the_stream():
    start = time.monotonic_ns()
    call("Sleep", [30_000_000])
    assert time.monotonic_ns() - start >= 30_000_000
    for wrong in [], [0], [-1], [1, 1]:
        refused("Sleep", wrong, match="cycles")


def test_temporaries_reuse_the_workspace():
    def workspace(count):
        tensors = [torch.ones(1000) for _ in range(count)]
        return call("ForeachNeg", tensors, [each.double() for each in tensors])

    assert workspace(50) == workspace(2)


def test_int4_is_refused_by_name():
    x = torch.zeros(4, dtype=torch.int8)
    refused("Adds", Int4(x), 1, 1, x.clone(), match="self is DT_INT4")
    refused("Adds", x, 1, 1, Int4(x), match="out is DT_INT4")


def test_a_shape_that_depends_on_data_is_set_by_each_launch():
    x, out = torch.zeros(6, dtype=torch.uint8), torch.zeros(6, 1, dtype=torch.int64)
    with Arguments() as device:
        workspace, size, executor = device.prepare("Nonzero", x, out)
        acl("aclSetAclOpExecutorRepeatable", executor)
        for count in (2, 0, 6):
            acl("aclrtMemsetAsync", device.upload(x), 6, 0, 6, None)
            acl("aclrtMemsetAsync", device.upload(x), 6, int(count > 0), max(count, 1), None)
            acl("aclnnNonzero", workspace, size, executor, None)
            assert device.view_shape(out) == (count, 1)
        acl("aclDestroyAclOpExecutor", executor)


def test_an_output_with_too_little_room_is_not_overrun():
    block = torch.full([8], -1)
    with Arguments() as device:
        with pytest.raises(AclError, match="out "):
            acl("aclnnNonzero", *device.prepare("Nonzero", torch.ones(6), block[:2].view(2, 1)), None)
        device.download()
    assert block.eq(-1).all()


def test_an_operator_that_waits_cannot_be_captured():
    stream, graph = c_void_p(), c_void_p()
    acl("aclrtCreateStream", byref(stream))
    with Arguments() as device:
        prepared = device.prepare("Nonzero", torch.ones(2), torch.zeros(2, 1, dtype=torch.int64))
        acl("aclmdlRICaptureBegin", stream, 0)
        with pytest.raises(AclError, match="361001.*depends on data"):
            acl("aclnnNonzero", *prepared, stream)
        acl("aclmdlRICaptureEnd", stream, byref(graph))
    acl("aclmdlRIDestroy", graph)
    acl("aclrtDestroyStream", stream)


def test_a_bad_index_fails_the_synchronise_and_is_dumped(tmp_path):
    config, indices = tmp_path / "dump.json", torch.tensor([1, 123456789])
    config.write_text(json.dumps({"dump": {"dump_path": str(tmp_path), "dump_scene": "lite_exception"}}))
    acl("aclmdlInitDump")
    acl("aclmdlSetDump", bytes(config))
    call("IndexSelect", torch.ones(3), 0, torch.tensor([1, 2]), torch.ones(2))
    with pytest.raises(AclError, match=r"aclrtSynchronizeStream returned 507035.*\(aclnnIndexSelect\)"):
        call("IndexSelect", torch.ones(3), 0, indices, torch.ones(2))
    acl("aclmdlFinalizeDump")
    (dump,) = tmp_path.glob("extra-info/data-dump/0/exception_info.*")
    assert b"aclnnIndexSelect" in dump.read_bytes()
    assert bytes(indices.view(torch.uint8).tolist()) in dump.read_bytes()
