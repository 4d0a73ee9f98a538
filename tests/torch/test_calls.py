"""What all operators share: lists, workspaces and int4."""

import torch

from client import Int4, call
from table import check, refused


def test_a_list_can_have_hundreds_of_tensors():
    tensors = [torch.arange(length % 7, dtype=torch.float32) + length for length in range(600)]
    check("ForeachNeg", [tensors, tensors], [[-each for each in tensors]])


def test_a_refusal_names_the_element_of_a_list():
    x = torch.zeros(2)
    refused("ForeachNeg", [x, x, x], [x, x, torch.zeros(3)], match=r"out\[2\]")
    refused("ForeachNeg", [x, None], [x, x], match=r"tensors\[1\]")


def test_temporaries_reuse_the_workspace():
    def workspace(count):
        tensors = [torch.ones(1000) for _ in range(count)]
        return call("ForeachNeg", tensors, [each.double() for each in tensors])

    assert workspace(50) == workspace(2)


def test_int4_is_refused_by_name():
    x = torch.zeros(4, dtype=torch.int8)
    refused("Adds", Int4(x), 1, 1, x.clone(), match="self is DT_INT4")
    refused("Adds", x, 1, 1, Int4(x), match="out is DT_INT4")
