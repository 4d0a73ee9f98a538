"""Graphs, their nodes and their tensors. Operators have their ONNX names and meaning."""

from .graph import Graph, Node, NodeIo
from .tensor import DataType, Shape, Tensor, TensorDesc

__all__ = ["DataType", "Graph", "Node", "NodeIo", "Shape", "Tensor", "TensorDesc"]
