"""Writes some layers of a model as an ONNX graph with the inputs and outputs that softacl's decoder expects."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from checkpoint import Checkpoint
from onnx import TensorProto, helper, numpy_helper

BATCH = "batch"
"""The open axis, which atc fixes for each variant."""

SMALLEST_EXTERNAL_BYTES = 1024


class GraphWriter:
    """Weights go straight to a file beside the graph, so a graph is not limited to 2 GiB."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.weight_path = path.with_suffix(".weights")
        self.weight_path.write_bytes(b"")
        self.graph = helper.make_graph([], path.stem, [], [])
        self.scope = ""

    def input(self, name: str, dtype: int, shape: Sequence[int | str]) -> str:
        if all(each.name != name for each in self.graph.input):
            self.graph.input.append(helper.make_tensor_value_info(name, dtype, shape))
        return name

    def output(self, name: str, value: str, shape: Sequence[int | str]) -> None:
        self.graph.node.append(helper.make_node("Identity", [value], [name], name))
        self.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))

    def constant(self, array: np.ndarray) -> str:
        name = f"{self.scope}constant_{len(self.graph.initializer)}"
        tensor = numpy_helper.from_array(array, name)
        if array.nbytes >= SMALLEST_EXTERNAL_BYTES:
            with self.weight_path.open("ab") as file:
                onnx.external_data_helper.set_external_data(tensor, self.weight_path.name, file.tell(), array.nbytes)
                file.write(tensor.raw_data)
            tensor.ClearField("raw_data")
        self.graph.initializer.append(tensor)
        return name

    def floats(self, values: np.ndarray | float) -> str:
        return self.constant(np.asarray(values).astype(np.float32))

    def integers(self, values: Any) -> str:
        return self.constant(np.asarray(values, np.int64))

    def node(self, op_type: str, inputs: Sequence[str], count: int, **attributes: Any) -> list[str]:
        name = f"{self.scope}{op_type}_{len(self.graph.node)}"
        outputs = [f"{name}.{index}" for index in range(count)]
        self.graph.node.append(helper.make_node(op_type, inputs, outputs, name, **attributes))
        return outputs

    def op(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        return self.node(op_type, inputs, 1, **attributes)[0]

    def reshape(self, value: str, *shape: int) -> str:
        return self.op("Reshape", value, self.integers(shape))

    def split(self, value: str, axis: int, *sizes: int) -> list[str]:
        return self.node("Split", [value, self.integers(sizes)], len(sizes), axis=axis)

    def save(self) -> None:
        domains = sorted({node.domain for node in self.graph.node} - {""})
        opsets = [helper.make_opsetid("", 17), *(helper.make_opsetid(domain, 1) for domain in domains)]
        self.path.write_bytes(helper.make_model(self.graph, opset_imports=opsets, ir_version=8).SerializeToString())


class ChunkWriter(GraphWriter):
    """A cache is [key/value heads, context, head width], and a token's entry lies at its position."""

    def __init__(self, path: Path, checkpoint: Checkpoint, context: int) -> None:
        super().__init__(path)
        self.checkpoint, self.model, self.context = checkpoint, checkpoint.architecture, context
        self.cache_shape = [self.model.cache_heads, context, self.model.head_width]
        self.new_caches: list[tuple[str, str]] = []

    def write(self, layers: range) -> None:
        model = self.model
        if layers.start == 0:
            hidden = self.embed(self.input("tokens", TensorProto.INT64, [BATCH]))
        else:
            hidden = self.input("hidden", TensorProto.FLOAT, [BATCH, model.width])
        self.prepare_positions(layers)
        for layer in layers:
            self.scope = f"model.layers.{layer}."
            hidden = self.op("Add", hidden, self.attention(self.norm(hidden, "input_layernorm"), layer))
            hidden = self.op("Add", hidden, self.mlp(self.norm(hidden, "post_attention_layernorm")))
        if layers.stop == model.layers:
            self.output("logits", self.head(hidden), [1, model.vocabulary])
        else:
            self.output("next_hidden", hidden, [BATCH, model.width])
        for name, value in self.new_caches:
            self.output(f"new_{name}", value, self.cache_shape)
        self.save()

    def embed(self, tokens: str) -> str:
        table = self.checkpoint.read("model.embed_tokens.weight", self.model.vocabulary, self.model.width)
        return self.op("Cast", self.op("Gather", self.constant(table), tokens), to=TensorProto.FLOAT)

    def head(self, hidden: str) -> str:
        """Only for the last row: the decoder pads a step with repeats of its last token."""
        model, self.scope = self.model, "model."
        last = self.norm(self.op("Gather", hidden, self.integers([-1])), "norm")
        weight = "model.embed_tokens.weight" if model.tied else "lm_head.weight"
        return self.op("MatMul", last, self.floats(self.checkpoint.read(weight, model.vocabulary, model.width).T))

    def prepare_positions(self, layers: range) -> None:
        """The values that every layer derives from the tokens' positions."""
        for windowed in sorted({self.model.windowed[layer] for layer in layers}):
            self.mask(windowed)
        positions = self.reshape(self.input("positions", TensorProto.INT64, [BATCH]), -1, 1)
        cosines, sines = (turn(self.model.angles(self.context)) for turn in (np.cos, np.sin))
        self.cosines = self.op("Gather", self.floats(np.hstack([cosines, cosines])), positions)
        self.sines = self.op("Gather", self.floats(np.hstack([-sines, sines])), positions)
        heads = self.integers([[[head, 0]] for head in range(self.model.cache_heads)])
        self.slots = self.op("Add", heads, self.op("Mul", positions, self.integers([0, 1])))

    def mask(self, windowed: bool) -> str:
        return self.input("window_mask" if windowed else "mask", TensorProto.FLOAT, [BATCH, self.context])

    def norm(self, value: str, name: str, width: int | None = None) -> str:
        scale = self.checkpoint.read(f"{self.scope}{name}.weight", width or self.model.width)
        mean_square = self.op("ReduceMean", self.op("Pow", value, self.floats(2)), axes=[-1])
        root = self.op("Sqrt", self.op("Add", mean_square, self.floats(self.model.epsilon)))
        return self.op("Mul", self.op("Div", value, root), self.floats(scale))

    def linear(self, value: str, depth: int, widths: dict[str, int]) -> str:
        """Projections of one value, side by side."""
        named = {f"{self.scope}{name}": width for name, width in widths.items()}
        weights = [self.checkpoint.read(f"{name}.weight", width, depth) for name, width in named.items()]
        product = self.op("MatMul", value, self.floats(np.vstack(weights).T))
        if not any(self.checkpoint.has(f"{name}.bias") for name in named):
            return product
        biases = [self.checkpoint.read(f"{name}.bias", width) for name, width in named.items()]
        return self.op("Add", product, self.floats(np.concatenate(biases)))

    def mlp(self, value: str) -> str:
        model = self.model
        up = self.linear(value, model.width, {"mlp.up_proj": model.mlp_width})
        gate = self.linear(value, model.width, {"mlp.gate_proj": model.mlp_width})
        gated = self.op("Mul", self.op("Mul", gate, self.op("Sigmoid", gate)), up)
        return self.linear(gated, model.mlp_width, {"mlp.down_proj": model.width})

    def attention(self, value: str, layer: int) -> str:
        model, width = self.model, self.model.head_width
        counts = {"q": model.heads, "k": model.cache_heads, "v": model.cache_heads}
        widths = {f"self_attn.{part}_proj": count * width for part, count in counts.items()}
        heads = self.reshape(self.linear(value, model.width, widths), -1, sum(counts.values()), width)
        queries, keys, values = self.split(heads, 1, *counts.values())
        if self.checkpoint.config["model_type"] == "qwen3":
            queries, keys = self.norm(queries, "self_attn.q_norm", width), self.norm(keys, "self_attn.k_norm", width)
        mixed = self.attend(queries, keys, values, layer)
        return self.linear(mixed, model.heads * width, {"self_attn.o_proj": model.width})

    def attend(self, queries: str, keys: str, values: str, layer: int) -> str:
        """From [batch, heads, head width] to [batch, heads * head width]."""
        model, width = self.model, self.model.head_width
        all_keys, all_values = (
            self.remember(f"keys_{layer}", self.rotate(keys)),
            self.remember(f"values_{layer}", values),
        )
        grouped = self.reshape(self.rotate(queries), -1, model.cache_heads, model.heads // model.cache_heads, width)
        asking = self.op("Transpose", grouped, perm=[1, 2, 0, 3])
        scores = self.op("MatMul", asking, self.op("Transpose", all_keys, perm=[0, 1, 3, 2]))
        masked = self.op("Add", self.op("Mul", scores, self.floats(width**-0.5)), self.mask(model.windowed[layer]))
        mixed = self.op("MatMul", self.op("Softmax", masked, axis=-1), all_values)
        return self.reshape(self.op("Transpose", mixed, perm=[2, 0, 1, 3]), -1, model.heads * width)

    def rotate(self, heads: str) -> str:
        half = self.model.head_width // 2
        first, second = self.split(heads, 2, half, half)
        swapped = self.op("Concat", second, first, axis=2)
        return self.op("Add", self.op("Mul", heads, self.cosines), self.op("Mul", swapped, self.sines))

    def remember(self, name: str, entries: str) -> str:
        """Nothing reads the old cache after this, so a linked cache is updated in place."""
        cache = self.input(name, TensorProto.FLOAT, self.cache_shape)
        updated = self.op("ScatterND", cache, self.slots, self.op("Transpose", entries, perm=[1, 0, 2]))
        self.new_caches.append((name, updated))
        return self.op("Unsqueeze", updated, self.integers([1]))
