"""One buffer as both an input and an output gives what separate buffers would, for seeded random graphs."""

import random
from contextlib import ExitStack
from ctypes import byref, c_void_p

import numpy as np
import pytest
from onnx import TensorProto, helper

from harness import (
    Model,
    assert_close,
    call,
    compile_model,
    make_model,
    node,
    onnxruntime_results,
    pointer,
    tensor_info,
)
from harness.chunks import Chunk, download
from harness.client import HOST_TO_DEVICE

ROUNDS = 3
INPUTS = ["a", "b", "c"]


class RandomGraph:
    """Every value that a piece takes or gives is one square of floats, so any output can be linked to any input."""

    def __init__(self, seed, data_dependent=False):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.side = self.random.choice([2, 5, 16, 40])
        self.nodes, self.constants = [], {}
        pieces = [self.elementwise, self.rearrangement, self.update, self.layer] * 2 + [self.control]
        values = list(INPUTS)
        for _ in range(self.random.randint(1, 9)):
            values.append(self.random.choice(pieces)(self.random.choice(values), self.random.choice(values)))
            if data_dependent and self.random.random() < 0.4:
                values.append(self.counted(self.random.choice(values), self.random.choice(values)))
        outputs = [self.op("Identity", value) for value in [values[-1], *self.random.choices(values, k=2)]]
        self.random.shuffle(outputs)
        square = [self.side] * 2
        self.model = make_model(self.nodes, dict.fromkeys(INPUTS, square), outputs, self.constants, opset=24)
        for output in self.model.graph.output:
            output.CopyFrom(tensor_info(output.name, square))
        count = self.random.randint(1, 3)
        self.links = dict(zip(self.random.sample(range(3), count), self.random.sample(range(3), count), strict=True))
        self.start = [self.floats(*square) for _ in INPUTS]

    def floats(self, *shape):
        return self.numbers.uniform(-1, 1, shape).astype(np.float32)

    def op(self, op_type, *operands, **attributes):
        names = [each if isinstance(each, str) else self.constant(each) for each in operands]
        self.nodes.append(node(op_type, names, f"v{len(self.nodes)}", **attributes))
        return self.nodes[-1].output[0]

    def constant(self, value):
        self.constants[name := f"k{len(self.constants)}"] = value
        return name

    def one_of(self, *ways):
        return self.random.choice(ways)()

    def elementwise(self, x, y):
        return self.one_of(
            lambda: self.op(self.random.choice(["Add", "Sub", "Mul", "Max"]), x, y),
            lambda: self.op(self.random.choice(["Relu", "Neg", "Tanh", "Sin"]), x),
            lambda: self.op("Add", x, self.op("ReduceMean", y, [self.random.randrange(2)])),
            lambda: self.op("Mul", self.op("Slice", y, [0], [1], [0]), x),
            lambda: self.op("Where", self.floats(self.side, self.side) > 0, x, y),
            lambda: self.op("CumSum", x, self.random.randrange(2), reverse=self.random.randrange(2), exclusive=1),
        )

    def rearrangement(self, x, y):
        side, axis, cut = self.side, self.random.randrange(2), self.random.randrange(1, self.side)
        tail = lambda: self.op("Slice", x, [cut], [side], [axis])  # noqa: E731
        return self.one_of(
            lambda: self.op("Transpose", x),
            lambda: self.op("Reshape", self.op("Flatten", x, axis=0), [side, side]),
            lambda: self.op("Slice", x, [-1], [-side - 1], [axis], [-1]),
            lambda: self.op("Gather", x, self.numbers.permutation(side), axis=axis),
            lambda: self.op("Concat", tail(), self.op("Slice", y, [0], [cut], [axis]), axis=axis),
            lambda: self.op("Concat", self.op("Tanh", self.op("Slice", y, [0], [cut], [axis])), tail(), axis=axis),
            lambda: self.op("Pad", x, [cut, 0, -cut, 0]),
            lambda: self.op("Expand", self.op("Slice", x, [cut], [cut + 1], [axis]), [side, side]),
        )

    def update(self, cache, source):
        side, row = self.side, self.random.randrange(self.side)
        entry = self.op("Slice", source, [row], [row + 1], [0])
        entry = self.one_of(lambda: entry, lambda: self.op("Cos", entry))
        slot, order = self.random.randrange(side), self.numbers.permutation(side)[:, None]
        batched = lambda value: self.op("Unsqueeze", value, [0])  # noqa: E731
        return self.one_of(
            lambda: self.op("ScatterND", cache, [[slot]], entry, reduction=self.random.choice(["none", "add"])),
            lambda: self.op("ScatterND", cache, order, source),
            lambda: self.op("ScatterElements", cache, self.numbers.integers(0, side, (1, side)), entry),
            lambda: self.op("Squeeze", self.op("TensorScatter", batched(cache), batched(entry), [slot]), [0]),
        )

    def layer(self, x, y):
        side = self.side
        image = lambda value: self.op("Reshape", value, [1, 1, side, side])  # noqa: E731
        square = lambda value: self.op("Reshape", value, [side, side])  # noqa: E731
        attend = lambda: self.op("Softmax", self.op("MatMul", self.op("Tanh", x), self.op("Transpose", y)))  # noqa: E731
        return self.one_of(
            lambda: self.op("Div", self.op("MatMul", x, y), np.float32(side)),
            lambda: self.op("Add", self.op("MatMul", x, self.floats(side, side) / side), y),
            lambda: self.op("Softmax", x, axis=self.random.randrange(2)),
            lambda: self.op("LayerNormalization", x, self.floats(side), epsilon=0.1),
            lambda: self.op("MatMul", attend(), y),
            lambda: square(self.op("Add", self.op("Conv", image(x), self.floats(1, 1, 3, 3), pads=[1] * 4), image(y))),
            lambda: square(self.op("MaxPool", image(x), kernel_shape=[3, 3], pads=[1] * 4)),
        )

    def control(self, x, y):
        """The bodies read `x` and `y` from outside."""
        tag, square = f"body{len(self.nodes)}", [self.side] * 2

        def branch(op_type, *operands):
            result = f"{tag}_{op_type}"
            return helper.make_graph([node(op_type, operands, result)], result, [], [tensor_info(result, square)])

        if self.random.random() < 0.5:
            is_positive = self.op("Greater", self.op("ReduceSum", y, keepdims=0), np.float32(0.123))
            return self.op("If", is_positive, then_branch=branch("Transpose", x), else_branch=branch("Sub", x, y))
        body = branch("Transpose", f"{tag}_sum")
        body.node.insert(0, node("Add", [f"{tag}_state", y], f"{tag}_sum"))
        body.node.append(node("Identity", f"{tag}_go", f"{tag}_again"))
        carried = {f"{tag}_turn": (np.int64, []), f"{tag}_go": (np.bool_, []), f"{tag}_state": square}
        body.input.extend(tensor_info(name, kind) for name, kind in carried.items())
        body.output.insert(0, tensor_info(f"{tag}_again", (np.bool_, [])))
        return self.op("Loop", self.random.randrange(4), True, x, body=body)

    def counted(self, x, y):
        """What follows it is planned during the run."""
        places = self.op("NonZero", self.op("Greater", y, np.float32(0.123)))
        total = self.op("ReduceSum", self.op("Cast", places, to=TensorProto.FLOAT), keepdims=0)
        return self.op("Add", x, self.op("Div", total, np.float32(self.side**3)))

    def rounds_with_separate_buffers(self, loaded):
        """Each round's inputs afterwards, then its outputs; a linked output is copied to its input by hand."""
        inputs, rounds = list(self.start), []
        for _ in range(ROUNDS):
            outputs = loaded.run(*inputs)
            if not rounds:
                assert_close(outputs, onnxruntime_results(self.model, dict(zip(INPUTS, inputs, strict=True))), 1e-3)
            for output, linked in self.links.items():
                inputs[linked] = outputs[output]
            rounds.append([each.ravel() for each in inputs + outputs])
        return rounds


def device_copy(cleanup, array):
    address = c_void_p()
    call("aclrtMalloc", byref(address), array.nbytes, 0)
    cleanup.callback(call, "aclrtFree", address)
    call("aclrtMemcpy", address, array.nbytes, array.tobytes(), array.nbytes, HOST_TO_DEVICE)
    return address.value


def dataset_of(cleanup, addresses, byte_count):
    dataset = pointer("aclmdlCreateDataset")
    cleanup.callback(call, "aclmdlDestroyDataset", dataset)
    for address in addresses:
        buffer = pointer("aclCreateDataBuffer", address, byte_count)
        cleanup.callback(call, "aclDestroyDataBuffer", buffer)
        call("aclmdlAddDatasetBuffer", dataset, buffer)
    return dataset


def check_plain_execute(graph, loaded, expected):
    blank = np.zeros_like(graph.start[0])
    with ExitStack() as cleanup:
        inputs = [device_copy(cleanup, array) for array in graph.start]
        outputs = [
            inputs[graph.links[each]] if each in graph.links else device_copy(cleanup, blank) for each in range(3)
        ]
        datasets = [dataset_of(cleanup, addresses, blank.nbytes) for addresses in (inputs, outputs)]
        for wanted in expected:
            call("aclmdlExecute", loaded.id, *datasets)
            np.testing.assert_array_equal([download(address, blank.size) for address in inputs + outputs], wanted)


def check_chunk(graph, om, expected):
    with Chunk({1: om}) as chunk:
        for output, linked in graph.links.items():
            chunk.call("Link", linked, output)
        chunk.call("Initialize")
        for index, array in enumerate(graph.start):
            chunk.call("SetInput", index, array.tobytes(), array.nbytes)
        for wanted in expected:
            chunk.call("Run")
            buffers = [chunk.floats(side, index) for side in ("Input", "Output") for index in range(3)]
            np.testing.assert_array_equal(buffers, wanted)


@pytest.mark.parametrize("seed", range(80))
def test_fixed_shapes(seed, tmp_path):
    graph = RandomGraph(seed)
    om = compile_model(graph.model, tmp_path / "model")
    with Model(om) as loaded:
        expected = graph.rounds_with_separate_buffers(loaded)
        check_plain_execute(graph, loaded, expected)
    check_chunk(graph, om, expected)


@pytest.mark.parametrize("seed", range(1000, 1030))
def test_shapes_that_depend_on_data(seed, tmp_path):
    graph = RandomGraph(seed, data_dependent=True)
    with Model(compile_model(graph.model, tmp_path / "model")) as loaded:
        check_plain_execute(graph, loaded, graph.rounds_with_separate_buffers(loaded))
