"""A graph and its nodes. Inputs are `Data` nodes, constants are `Constant` nodes, and `NetOutput` reads the outputs."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_uint64, c_void_p
from typing import Any

from .. import _native
from .._native import Io, call, fetch, fetch_list
from . import _attributes
from .tensor import Tensor, TensorDesc


class Graph:
    """A graph that a pass was handed, and all that came from it, can be used only until that callback returns."""

    def __init__(self, name: str = "") -> None:
        self._handle: int = fetch(c_void_p, "softaclGraphCreate", name).value
        weakref.finalize(self, call, "softaclGraphDestroy", self._handle)

    @staticmethod
    def _lent(handle: int) -> Graph:
        graph = Graph.__new__(Graph)
        graph._handle = handle
        return graph

    def _info(self) -> _native.GraphInfo:
        return fetch(_native.GraphInfo, "softaclGraphGetInfo", self._handle)

    def _io(self, raw: Io) -> NodeIo:
        return NodeIo(Node(self, raw.node), raw.index)

    @property
    def name(self) -> str:
        return self._info().name.decode()

    @property
    def opset(self) -> int:
        """The version of ONNX's operators that new nodes get unless they name another."""
        return self._info().opset

    @property
    def inputs(self) -> list[NodeIo]:
        return [node.output() for node in self.get_all_nodes() if node.type == "Data"]

    @property
    def outputs(self) -> list[NodeIo | None]:
        return Node(self, self._info().net_output).inputs

    def get_all_nodes(self) -> list[Node]:
        """The nodes of this graph alone. A pass is run on each subgraph in turn."""
        return [Node(self, handle) for handle in fetch_list(c_uint64, "softaclGraphGetNodes", self._handle)]

    get_direct_nodes = get_all_nodes

    def find_node_by_name(self, name: str) -> Node | None:
        return next((node for node in self.get_all_nodes() if node.name == name), None)

    def add_input(self, name: str = "") -> NodeIo:
        return self._io(fetch(Io, "softaclGraphAddInput", self._handle, name))

    def add_output(self, tensor: NodeIo) -> None:
        call("softaclGraphAddOutput", self._handle, raw_io(tensor))

    def add_constant(self, value: Any, name: str = "") -> NodeIo:
        """Takes a `Tensor`, or what one is made from."""
        tensor = value if isinstance(value, Tensor) else Tensor(value)
        return self._io(fetch(Io, "softaclGraphAddConstant", self._handle, name, byref(tensor._to_raw())))

    def add_node(
        self,
        op_type: str,
        inputs: Sequence[NodeIo | None] = (),
        *,
        outputs: int = 1,
        name: str = "",
        domain: str = "",
        opset: int = 0,
        **attributes: Any,
    ) -> Node:
        """None leaves an input or an attribute out. The opset defaults to the model's."""
        info = _native.NodeInfo(*map(_native.encode, (name, domain, op_type)), opset, len(inputs), outputs)
        node = Node(self, fetch(c_uint64, "softaclGraphAddNode", self._handle, byref(info), raw_ios(inputs)).value)
        for key, value in attributes.items():
            node.set_attr(key, value)
        return node

    def remove_node(self, node: Node) -> None:
        """Its readers must be connected elsewhere. Nodes that no output depends on go by themselves."""
        call("softaclGraphRemoveNode", self._handle, node._handle)

    def add_data_edge(self, source: Node, source_index: int, target: Node, target_index: int) -> None:
        call("softaclNodeSetInput", self._handle, target._handle, target_index, raw_io(NodeIo(source, source_index)))

    def remove_edge(self, source: Node, source_index: int, target: Node, target_index: int) -> None:
        if target.input(target_index) != NodeIo(source, source_index):
            raise ValueError(f"input {target_index} of {target} does not read output {source_index} of {source}")
        target.set_input(target_index, None)

    def redirect(self, old: NodeIo, new: NodeIo) -> None:
        """Makes the readers of `old`, the graph's outputs included, read `new`, except the node that makes `new`."""
        call("softaclGraphRedirect", self._handle, raw_io(old), raw_io(new))


class Node:
    """An operator, an input, a constant or the list of outputs. Nodes come from a graph."""

    def __init__(self, graph: Graph, handle: int) -> None:
        self.graph = graph
        self._handle = handle

    def _info(self) -> _native.NodeInfo:
        return fetch(_native.NodeInfo, "softaclNodeGetInfo", self.graph._handle, self._handle)

    @property
    def name(self) -> str:
        return self._info().name.decode()

    @property
    def type(self) -> str:
        return self._info().op_type.decode()

    @property
    def domain(self) -> str:
        return self._info().domain.decode()

    @property
    def opset(self) -> int:
        return self._info().opset

    def get_inputs_size(self) -> int:
        return self._info().input_count

    def get_outputs_size(self) -> int:
        return self._info().output_count

    def input(self, index: int) -> NodeIo | None:
        """None for an input that is left out, also past the last."""
        raw = fetch(Io, "softaclNodeGetInput", self.graph._handle, self._handle, index)
        return self.graph._io(raw) if raw.node else None

    def output(self, index: int = 0) -> NodeIo:
        return NodeIo(self, index)

    @property
    def inputs(self) -> list[NodeIo | None]:
        return [self.input(index) for index in range(self.get_inputs_size())]

    @property
    def outputs(self) -> list[NodeIo]:
        return [self.output(index) for index in range(self.get_outputs_size())]

    def set_input(self, index: int, tensor: NodeIo | None) -> None:
        call("softaclNodeSetInput", self.graph._handle, self._handle, index, raw_io(tensor))

    def required_input(self, index: int) -> NodeIo:
        tensor = self.input(index)
        if tensor is None:
            raise IndexError(f"{self} has no input {index}")
        return tensor

    def get_in_data_nodes_and_port_indexes(self, index: int) -> tuple[Node, int]:
        tensor = self.required_input(index)
        return tensor.node, tensor.index

    def get_out_data_nodes_and_port_indexes(self, index: int) -> list[tuple[Node, int]]:
        return self.output(index).readers

    def get_input_desc(self, index: int) -> TensorDesc:
        return self.required_input(index).desc

    def get_output_desc(self, index: int) -> TensorDesc:
        return self.output(index).desc

    def get_attr(self, name: str, default: Any = None) -> Any:
        """`default` stands for an attribute that the node does not set."""
        raw = fetch(_native.RawAttribute, "softaclNodeGetAttr", self.graph._handle, self._handle, name)
        return default if raw.kind == _attributes.NONE else _attributes.decode(raw)

    def has_attr(self, name: str) -> bool:
        return name in self._attribute_names()

    def set_attr(self, name: str, value: Any) -> None:
        """None removes the attribute. A constant's elements are its attribute "value"."""
        call("softaclNodeSetAttr", self.graph._handle, self._handle, name, byref(_attributes.encode(name, value)))

    @property
    def attrs(self) -> dict[str, Any]:
        """A copy of the attributes that the node sets."""
        return {name: self.get_attr(name) for name in self._attribute_names()}

    def _attribute_names(self) -> list[str]:
        names = fetch_list(c_char_p, "softaclNodeGetAttrNames", self.graph._handle, self._handle)
        return [name.decode() for name in names]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self._handle == other._handle

    def __hash__(self) -> int:
        return hash(self._handle)

    def __repr__(self) -> str:
        try:
            return f"node '{self.name}' ({self.type})"
        except _native.GraphError:
            return "a node that is gone"


class NodeIo:
    """One output of a node, that is, a tensor."""

    def __init__(self, node: Node, index: int = 0) -> None:
        self.node = node
        self.index = index

    def _raw_tensor(self) -> _native.RawTensor:
        return fetch(_native.RawTensor, "softaclGraphGetTensor", self.node.graph._handle, raw_io(self))

    @property
    def desc(self) -> TensorDesc:
        return TensorDesc._from_raw(self._raw_tensor())

    @desc.setter
    def desc(self, desc: TensorDesc) -> None:
        call("softaclGraphSetType", self.node.graph._handle, raw_io(self), byref(desc._to_raw()))

    @property
    def constant(self) -> Tensor | None:
        """A copy of its value, if it is a constant."""
        raw = self._raw_tensor()
        return Tensor._from_raw(raw) if raw.data else None

    @property
    def readers(self) -> list[tuple[Node, int]]:
        """The nodes that read it, each with the index of the input."""
        graph = self.node.graph
        listed = fetch_list(Io, "softaclGraphGetReaders", graph._handle, raw_io(self))
        return [(Node(graph, reader.node), reader.index) for reader in listed]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NodeIo) and (self.node, self.index) == (other.node, other.index)

    def __hash__(self) -> int:
        return hash((self.node, self.index))

    def __repr__(self) -> str:
        return f"output {self.index} of {self.node}"


def raw_io(tensor: NodeIo | None) -> Io:
    if tensor is None:
        return Io()
    if not isinstance(tensor, NodeIo):
        raise TypeError(f"expected a tensor of the graph, such as node.output(0), not {tensor!r}")
    return Io(tensor.node._handle, tensor.index)


def raw_ios(tensors: Sequence[NodeIo | None]) -> Any:
    return _native.array(Io, [raw_io(tensor) for tensor in tensors])


def raw_nodes(nodes: Sequence[Node]) -> Any:
    return _native.array(c_uint64, [node._handle for node in nodes])
