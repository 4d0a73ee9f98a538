"""Short ways to write ONNX models."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

Shape = Sequence[int | str | None]
"""A name or None is an open axis."""

Input = np.ndarray | np.generic | Shape | tuple[DTypeLike, Shape]
"""An example array, the shape of a float32 tensor, or a type and a shape."""


def node(op_type: str, inputs: str | Sequence[str], outputs: str | Sequence[str], **attributes: Any) -> onnx.NodeProto:
    """Names come as a list or separated by spaces: node("Add", "a b", "sum", name="add")."""
    reads, writes = (names.split() if isinstance(names, str) else names for names in (inputs, outputs))
    return helper.make_node(op_type, reads, writes, **attributes)


def tensor_info(name: str, kind: Input) -> onnx.ValueInfoProto:
    dtype: Any = np.float32
    shape: Any = kind
    if isinstance(kind, np.ndarray | np.generic):
        dtype, shape = kind.dtype, kind.shape
    elif len(kind) == 2 and isinstance(kind[1], list | tuple):
        dtype, shape = kind
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def make_model(
    nodes: Sequence[onnx.NodeProto],
    inputs: Mapping[str, Input],
    outputs: Sequence[str] | None = None,
    constants: Mapping[str, ArrayLike] | None = None,
    opset: int = 17,
) -> onnx.ModelProto:
    """The outputs default to those of the last node, with the types that ONNX can infer."""
    graph = helper.make_graph(
        nodes,
        "test",
        [tensor_info(name, kind) for name, kind in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs or nodes[-1].output if name],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in (constants or {}).items()],
    )
    domains = sorted({each.domain for each in nodes} - {""})
    opsets = [helper.make_opsetid("", opset), *(helper.make_opsetid(domain, 1) for domain in domains)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    inferred = onnx.shape_inference.infer_shapes(model).graph.output
    for output, typed in zip(model.graph.output, inferred, strict=True):
        output.CopyFrom(typed)
    return model


def random_array(*shape: int, dtype: DTypeLike = np.float32, seed: int = 0) -> np.ndarray:
    """Standard normal floats, small integers or even booleans; the same for the same arguments."""
    generator = np.random.default_rng([seed, *shape])
    kind = np.dtype(dtype).kind
    if kind in "biu":
        low, high = {"b": (0, 2), "i": (-9, 10), "u": (0, 20)}[kind]
        return np.asarray(generator.integers(low, high, shape)).astype(dtype)
    return np.asarray(generator.standard_normal(shape)).astype(dtype)
