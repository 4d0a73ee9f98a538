"""Tables of single-operator cases. A table is compiled as one graph, which keeps hundreds of cases quick."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

from .client import AclError, Model
from .graphs import make_model, node
from .oracle import Array, assert_close, onnxruntime_results
from .toolkit import AtcError, compile_model


@dataclass(frozen=True)
class Case:
    op_type: str
    operands: Sequence[Array | None]
    constant: Sequence[int]
    outputs: int
    attributes: dict[str, Any]
    opset: int | None = None
    expected: Sequence[Array] | None = None

    def __str__(self) -> str:
        operands = ["-" if each is None else f"{each.dtype}{list(each.shape)}" for each in self.operands]
        return f"{self.op_type}({', '.join(operands)}) {self.attributes}"


Oracle = Callable[[Case, int], Sequence[np.ndarray]]
"""Gives a case's expected results in an opset."""


def case(op_type: str, *operands: Array | None, constant: Sequence[int] = (), outputs: int = 1, **rest: Any) -> Case:
    """None leaves an operand out; those indexed by `constant` are initializers.

    `opset` overrides the table's, and `expected` its oracle. The rest are attributes.
    """
    opset, expected = rest.pop("opset", None), rest.pop("expected", None)
    return Case(op_type, operands, constant, outputs, rest, opset, expected)


def graph_of(cases: Sequence[Case], opset: int) -> tuple[onnx.ModelProto, dict[str, Array]]:
    nodes = []
    inputs: dict[str, Array] = {}
    constants: dict[str, Array] = {}
    for number, each in enumerate(cases):
        names = ["" if operand is None else f"in{number}_{index}" for index, operand in enumerate(each.operands)]
        for index, operand in enumerate(each.operands):
            if operand is not None:
                (constants if index in each.constant else inputs)[names[index]] = operand
        results = [f"out{number}_{index}" for index in range(each.outputs)]
        nodes.append(node(each.op_type, names, results, name=f"case{number}", **each.attributes))
    outputs = [name for each in nodes for name in each.output]
    return make_model(nodes, inputs, outputs, constants, cases[0].opset or opset), inputs


def by_onnxruntime(only: Case, opset: int) -> list[np.ndarray]:
    return onnxruntime_results(*graph_of([only], opset))


def by_reference(only: Case, opset: int) -> list[np.ndarray]:
    """ONNX's NumPy implementation, for what ONNX Runtime does not run."""
    model, inputs = graph_of([only], opset)
    return [np.asarray(each) for each in ReferenceEvaluator(model).run(None, inputs)]


def by_either(only: Case, opset: int = 22) -> list[np.ndarray]:
    """ONNX Runtime, or the reference where that has no kernel for the types."""
    try:
        return by_onnxruntime(only, opset)
    except NoKernel:
        with np.errstate(all="ignore"):
            return by_reference(only, opset)


def by_float32(only: Case, opset: int) -> list[np.ndarray]:
    """ONNX Runtime with float32 in place of the first operand's type, for types that it has no kernel for."""
    dtype = np.asarray(only.operands[0]).dtype
    operands = [each.astype(np.float32) if each is not None and each.dtype == dtype else each for each in only.operands]
    results = by_onnxruntime(replace(only, operands=operands), opset)
    return [each.astype(dtype) if each.dtype == np.float32 else each for each in results]


def run_cases(cases: Sequence[Case], opset: int = 22) -> list[np.ndarray]:
    model, inputs = graph_of(cases, opset)
    with tempfile.TemporaryDirectory() as folder, Model(compile_model(model, Path(folder, "model"))) as loaded:
        return loaded.run(*(inputs[name] for name in loaded.names("Input")))


def check_cases(
    cases: Iterable[Case],
    opset: int = 22,
    oracle: Oracle = by_either,
    tolerance: float | None = None,
    steps: int = 0,
) -> None:
    """Reports every case that differs. Integers may be `steps` apart, where rounding is the implementation's choice."""
    tables: dict[int, list[Case]] = {}
    for each in cases:
        tables.setdefault(each.opset or opset, []).append(each)
    assert tables
    for version, table in tables.items():
        _check_table(table, version, oracle, tolerance, steps)


def _check_table(table: Sequence[Case], opset: int, oracle: Oracle, tolerance: float | None, steps: int) -> None:
    expected = [[np.asarray(one) for one in each.expected or oracle(each, opset)] for each in table]
    results = iter(run_cases(table, opset))
    failures = []
    for each, wanted in zip(table, expected, strict=True):
        got = [_forgive(next(results), theirs, steps) for theirs in wanted]
        try:
            assert_close(got, wanted, tolerance)
        except AssertionError as difference:
            failures.append(f"{each}, expecting {[(str(one.dtype), one.shape) for one in wanted]}: {difference}")
    assert not failures, f"{len(failures)} of {len(table)} cases differ:\n" + "\n".join(failures)


def _forgive(ours: np.ndarray, theirs: np.ndarray, steps: int) -> np.ndarray:
    if not steps or ours.dtype.kind not in "iu" or (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return ours
    return np.where(np.abs(ours.astype(np.int64) - theirs.astype(np.int64)) <= steps, theirs, ours)


def check_refused(only: Case, cause: str, opset: int = 22) -> None:
    """Compiling or running the case must fail with a message that names the node and holds `cause`."""
    with pytest.raises((AtcError, AclError)) as refusal:
        run_cases([only], opset)
    assert "case0" in str(refusal.value) and cause in str(refusal.value), refusal.value
