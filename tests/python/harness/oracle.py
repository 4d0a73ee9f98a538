"""Holds results against ONNX Runtime's."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from .client import Model
from .graphs import make_model, node
from .toolkit import compile_model

Array = np.ndarray | np.generic


def onnxruntime_results(model: onnx.ModelProto, inputs: Mapping[str, Array]) -> list[np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return list(session.run(None, {name: np.asarray(array) for name, array in inputs.items()}))


def assert_close(got: Sequence[np.ndarray], expected: Sequence[np.ndarray], tolerance: float | None = None) -> None:
    """Types, shapes and integers must be equal; floats within `tolerance` of the output's largest finite value."""
    assert [(each.dtype, each.shape) for each in got] == [(each.dtype, each.shape) for each in expected]
    for ours, theirs in zip(got, expected, strict=True):
        if theirs.dtype.kind in "biu":
            np.testing.assert_array_equal(ours, theirs)
            continue
        default = 1e-2 if theirs.itemsize == 2 else 1e-4
        wide = theirs.astype(np.float64)
        largest = np.abs(wide[np.isfinite(wide)]).max(initial=1e-3)
        allowed = (default if tolerance is None else tolerance) * largest
        np.testing.assert_allclose(ours.astype(np.float64), wide, rtol=0, atol=allowed)


def check_model(
    model: onnx.ModelProto,
    *runs: Mapping[str, Array],
    flags: Sequence[str] = (),
    ranged: bool = False,
    tolerance: float | None = None,
) -> list[np.ndarray]:
    """Compiles once, compares each run (inputs by name) with ONNX Runtime, and returns the last run's results.

    With `ranged`, every axis of every input stays open until the run.
    """
    if ranged:
        shapes = (f"{name}:{','.join(['-1'] * array.ndim)}" for name, array in runs[0].items())
        flags = [*flags, f"--input_shape={';'.join(shapes)}"]
    with tempfile.TemporaryDirectory() as folder, Model(compile_model(model, Path(folder, "model"), *flags)) as loaded:
        for inputs in runs:
            results = loaded.run(*(inputs[name] for name in loaded.names("Input")))
            assert_close(results, onnxruntime_results(model, inputs), tolerance)
    return results


def check_node(
    op_type: str,
    *operands: Array | None,
    constant: Sequence[int] = (),
    outputs: int = 1,
    opset: int = 17,
    ranged: bool = False,
    tolerance: float | None = None,
    **attributes: Any,
) -> list[np.ndarray]:
    """`check_model` for one operator. None leaves an operand out; those indexed by `constant` are initializers."""
    names = ["" if operand is None else f"in{index}" for index, operand in enumerate(operands)]
    present = {index: operand for index, operand in enumerate(operands) if operand is not None}
    inputs = {names[index]: operand for index, operand in present.items() if index not in constant}
    constants = {names[index]: operand for index, operand in present.items() if index in constant}
    only = node(op_type, names, [f"out{index}" for index in range(outputs)], **attributes)
    model = make_model([only], inputs, constants=constants, opset=opset)
    return check_model(model, inputs, ranged=ranged, tolerance=tolerance)
