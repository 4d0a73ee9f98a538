"""What the tests share: build an ONNX graph, compile it with atc, run it through the C ABI, and compare."""

from .client import AclError, Model, call, library, pointer, size
from .graphs import make_model, node, random_array, tensor_info
from .oracle import assert_close, check_model, check_node, onnxruntime_results
from .toolkit import TOOLKIT, AtcError, atc, compile_model, softacl

__all__ = [
    "TOOLKIT",
    "AclError",
    "AtcError",
    "Model",
    "assert_close",
    "atc",
    "call",
    "check_model",
    "check_node",
    "compile_model",
    "library",
    "make_model",
    "node",
    "onnxruntime_results",
    "pointer",
    "random_array",
    "size",
    "softacl",
    "tensor_info",
]
