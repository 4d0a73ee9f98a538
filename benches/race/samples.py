"""Three kinds of network with random weights, for a comparison that needs no download."""

import numpy as np
import onnx

from harness import make_model, node


class Network:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, np.ndarray] = {}
        self.random = np.random.default_rng(0)

    def constant(self, value: np.ndarray) -> str:
        name = f"c{len(self.constants)}"
        self.constants[name] = value
        return name

    def weights(self, *shape: int, fan_in: int) -> str:
        return self.constant(self.random.standard_normal(shape, np.float32) / np.float32(fan_in**0.5))

    def add(self, op_type: str, *inputs: str, **attributes: object) -> str:
        self.nodes.append(node(op_type, inputs, f"v{len(self.nodes)}", **attributes))
        return str(self.nodes[-1].output[0])

    def conv(self, x: str, channels: int, features: int, side: int, stride: int = 1, groups: int = 1) -> str:
        weights = self.weights(features, channels // groups, side, side, fan_in=channels // groups * side * side)
        return self.add("Conv", x, weights, strides=[stride] * 2, pads=[side // 2] * 4, group=groups)

    def linear(self, x: str, depth: int, columns: int) -> str:
        product = self.add("MatMul", x, self.weights(depth, columns, fan_in=depth))
        return self.add("Add", product, self.weights(columns, fan_in=depth))

    def model(self, *shape: int) -> onnx.ModelProto:
        return make_model(self.nodes, {"x": np.zeros(shape, np.float32)}, constants=self.constants)


def residual_cnn() -> onnx.ModelProto:
    net, x, channels = Network(), "x", 3
    for features in (32, 64, 128, 256):
        x, channels = net.add("Relu", net.conv(x, channels, features, 3, stride=2)), features
        for _ in range(2):
            inner = net.add("Relu", net.conv(x, channels, channels, 3))
            x = net.add("Relu", net.add("Add", net.conv(inner, channels, channels, 3), x))
    net.add("GlobalAveragePool", x)
    return net.model(1, 3, 224, 224)


def mobile_cnn() -> onnx.ModelProto:
    net, channels = Network(), 16
    x = net.conv("x", 3, channels, 3, stride=2)
    for features, stride in [(24, 2), (24, 1), (40, 2), (40, 1), (80, 2), (80, 1), (80, 1), (160, 2), (160, 1)]:
        wide = 6 * channels
        x = net.add("HardSwish", net.conv(x, channels, wide, 1))
        x = net.add("HardSwish", net.conv(x, wide, wide, 3, stride, groups=wide))
        x, channels = net.conv(x, wide, features, 1), features
    net.add("GlobalAveragePool", x)
    return net.model(1, 3, 224, 224)


def transformer(tokens: int = 128, width: int = 384, heads: int = 6) -> onnx.ModelProto:
    net, x = Network(), "x"
    split, merged = (net.constant(np.array(dims)) for dims in ([1, tokens, heads, -1], [1, tokens, width]))
    for _ in range(4):
        normal = net.add("LayerNormalization", x, net.weights(width, fan_in=4))
        queries, keys, values = (
            net.add("Transpose", net.add("Reshape", net.linear(normal, width, width), split), perm=order)
            for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
        )
        mixed = net.add("MatMul", net.add("Softmax", net.add("MatMul", queries, keys)), values)
        mixed = net.add("Reshape", net.add("Transpose", mixed, perm=[0, 2, 1, 3]), merged)
        x = net.add("Add", net.linear(mixed, width, width), x)
        x = net.add("Add", net.linear(net.add("Relu", net.linear(x, width, 4 * width)), 4 * width, width), x)
    return net.model(1, tokens, width)


SAMPLES = (residual_cnn, mobile_cnn, transformer)
