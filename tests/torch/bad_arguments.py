"""Changes one argument of a correct call at a time. The operator may run or refuse, but it must not panic."""

import math
import random
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from client import AclError, Parameter, call, operators

CHANGES = 16
EXTREMES = [0, -1, 9, 2**31, 2**63 - 1, -(2**63)]

_tried: set[str] = set()


def _copy(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_copy(each) for each in value]
    return value.detach().clone() if isinstance(value, torch.Tensor) else value


def _other_tensors(tensor: torch.Tensor) -> Iterator[torch.Tensor]:
    shape = list(tensor.shape)
    shapes = [[], shape[1:], [*shape, 2]]
    for axis, length in enumerate(shape):
        shapes += [[*shape[:axis], other, *shape[axis + 1 :]] for other in {0, 1, length + 1} - {length}]
    yield from (torch.zeros(each, dtype=tensor.dtype) for each in shapes if len(each) <= 8)
    for dtype in (torch.float64, torch.float16, torch.int64, torch.bool, torch.complex64):
        yield torch.ones(shape, dtype=dtype)
    if tensor.is_floating_point():
        yield from (torch.full_like(tensor, each) for each in (math.nan, math.inf))
    elif tensor.dtype in (torch.int32, torch.int64):
        limits = torch.iinfo(tensor.dtype)
        yield from (torch.full_like(tensor, each) for each in (limits.min, limits.max))


def _others(parameter: Parameter, value: Any) -> Iterator[Any]:
    kind = parameter.type.removeprefix("const ").removesuffix(" *")
    if parameter.type.endswith("*"):
        yield None
    if kind == "aclTensor" and isinstance(value, torch.Tensor):
        yield from _other_tensors(value)
    elif kind.endswith(("List", "Array")) and isinstance(value, list | tuple) and value:
        yield from ([], value[1:], [*value, value[-1]])
        if kind == "aclIntArray":
            yield from ([each] * len(value) for each in EXTREMES)
            yield from ([*value[:-1], each] for each in EXTREMES)
        elif kind == "aclTensorList" and isinstance(value[-1], torch.Tensor):
            yield from ([*value[:-1], each] for each in _other_tensors(value[-1]))
    elif kind == "int64_t":
        yield from EXTREMES
    elif kind in ("float", "double", "aclScalar"):
        yield from (0.0, -1.0, 1e30, math.nan, math.inf)
        yield from EXTREMES if kind == "aclScalar" else []


def check_bad_arguments(name: str, arguments: Sequence[Any]) -> None:
    """Tries a seeded sample of the changes, once for each operator."""
    if name in _tried:
        return
    _tried.add(name)
    parameters = operators()[name]
    changes = [(at, other) for at, value in enumerate(arguments) for other in _others(parameters[at], value)]
    for at, other in random.Random(name).sample(changes, min(len(changes), CHANGES)):
        try:
            call(name, *_copy([*arguments[:at], other, *arguments[at + 1 :]]))
        except AclError as error:
            assert "a bug in softacl" not in str(error), f"{parameters[at].name} = {other}"
