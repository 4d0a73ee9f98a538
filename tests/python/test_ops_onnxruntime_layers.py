"""The com.microsoft layers that ONNX Runtime's optimiser and quantiser write into models."""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization

from harness import check_model, make_model, node
from harness import random_array as rand
from harness.cases import case, check_cases, check_refused

microsoft = partial(case, domain="com.microsoft")


def quantized(*shape, dtype=np.uint8, seed=0):
    """Values with their scale and zero point. They span 7 bits, where ONNX Runtime's products cannot saturate."""
    values = np.random.default_rng([seed, *shape]).integers(0, 128, shape) - 64 * (dtype == np.int8)
    return values.astype(dtype), np.float32(0.03 + seed / 70), dtype(3 if dtype == np.int8 else 60)


def test_fused_layers():
    activations = [
        ("Relu", None),
        ("Tanh", None),
        ("LeakyRelu", [0.2]),
        ("Clip", [-1.0, 2.0]),
        ("HardSigmoid", [0.1, 0.3]),
    ]
    cases = [
        microsoft(
            "FusedConv", rand(1, 2, 5, 5), rand(3, 2, 2, 2), rand(3), *addend, activation=name, activation_params=values
        )
        for (name, values), addend in product(activations, ([], [rand(1, 3, 4, 4)]))
    ]
    cases += [
        microsoft("FusedGemm", rand(3, 4), rand(5, 4), rand(5), transB=1, activation="Relu"),
        microsoft("FusedGemm", rand(3, 4), rand(4, 5), alpha=2.0, activation="LeakyRelu", activation_alpha=0.3),
    ]
    cubes = rand(3, 3, 3, 3), rand(3, 3, 3, 3, seed=1)
    cases += [
        microsoft("FusedMatMul", *cubes, alpha=0.5, transA=a, transB=b, transBatchA=batch_a, transBatchB=batch_b)
        for a, b, batch_a, batch_b in product((0, 1), repeat=4)
    ]
    check_cases(cases)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_quantized_elementwise_and_pooling(dtype):
    image, other = quantized(2, 3, 6, 5, dtype=dtype), quantized(2, 3, 6, 5, dtype=dtype, seed=1)
    result = np.float32(0.05), dtype(9)
    cases = [
        microsoft("QLinearAdd", *image, *quantized(5, dtype=dtype, seed=1), *result),
        microsoft("QLinearMul", *image, *other, *result),
        microsoft("QLinearSigmoid", *image, *result),
        microsoft("QLinearLeakyRelu", *image, *result, alpha=0.2),
        microsoft("QLinearConcat", *result, *image, *other, axis=1),
        microsoft("QLinearWhere", rand(5, dtype=bool), *image, *other, *result),
    ]
    for channels_last in (0, 1):
        cases.append(microsoft("QLinearGlobalAveragePool", *image, *result, channels_last=channels_last))
        window = {"kernel_shape": [2, 3], "strides": [1, 2], "pads": [1, 1, 0, 1], "channels_last": channels_last}
        cases.append(microsoft("QLinearAveragePool", *image, *result, **window))
    shares = np.float32(1 / 256), dtype(np.iinfo(dtype).min)
    softmax = microsoft("QLinearSoftmax", *image, *shares, constant=[1, 2, 3, 4])
    cases += [replace(softmax, attributes=softmax.attributes | {"axis": 2, "opset": opset}) for opset in (11, 13)]
    check_cases(cases, steps=1)


@pytest.mark.parametrize("constant", [[], range(1, 9)])
def test_quantized_products(constant):
    left, left_scale, left_zero = quantized(6, 6)
    cases = []
    for dtype, columns in product((np.uint8, np.int8), ((), (6,))):
        right, scale, zero = quantized(6, 6, dtype=dtype, seed=1)
        scale, zero = np.asarray(scale * np.exp(rand(*columns))), np.full(columns, zero)
        operands = left, left_scale, left_zero, right, scale, zero, 50 * rand(6, dtype=np.int32)
        cases += [
            microsoft("QGemm", *operands, constant=constant, transA=1, alpha=0.5),
            microsoft("QGemm", *operands, np.float32(0.2), np.uint8(99), constant=constant, transB=1),
            microsoft(
                "MatMulIntegerToFloat", left, right, left_scale, scale, left_zero, zero, rand(6), constant=constant
            ),
            microsoft("DynamicQuantizeMatMul", rand(2, 3, 6), right, scale, zero, rand(6), constant=constant),
        ]
    check_cases(cases)


def small_classifier(path):
    nodes = [
        node("Conv", "image first first_bias", "features", pads=[1, 1, 1, 1]),
        node("Relu", "features", "positive"),
        node("Conv", "positive depthwise", "gate", group=8, pads=[1, 1, 1, 1]),
        node("Sigmoid", "gate", "open"),
        node("Mul", "gate open", "gated"),
        node("Add", "gated positive", "joined"),
        node("MaxPool", "joined", "pooled", kernel_shape=[2, 2], strides=[2, 2]),
        node("GlobalAveragePool", "pooled", "means"),
        node("Flatten", "means", "vector"),
        node("Gemm", "vector dense first_bias", "hidden", transB=1),
        node("MatMul", "hidden last", "scores"),
    ]
    shapes = {"first": (8, 3, 3, 3), "first_bias": (8,), "depthwise": (8, 1, 3, 3), "dense": (8, 8), "last": (8, 5)}
    weights = {name: rand(*shape) / 3 for name, shape in shapes.items()}
    onnx.save(onnx.shape_inference.infer_shapes(make_model(nodes, {"image": [2, 3, 12, 12]}, constants=weights)), path)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.batches = ({"image": rand(2, 3, 12, 12, seed=seed)} for seed in range(4))

    def get_next(self):
        return next(self.batches, None)


def optimize(source, target):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options)


def quantize(source, target, form):
    quantization.quantize_static(
        source,
        target,
        Calibration(),
        form,
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
    )


@pytest.mark.parametrize(
    ("convert", "telltale"),
    [
        (optimize, "FusedConv"),
        (partial(quantize, form=quantization.QuantFormat.QOperator), "QLinearAdd"),
        (partial(quantize, form=quantization.QuantFormat.QDQ), "DequantizeLinear"),
        (partial(quantization.quantize_dynamic, weight_type=quantization.QuantType.QUInt8), "ConvInteger"),
    ],
)
def test_models_as_onnxruntime_writes_them(convert, telltale, tmp_path):
    small_classifier(tmp_path / "plain.onnx")
    convert(tmp_path / "plain.onnx", tmp_path / "converted.onnx")
    model = onnx.load(tmp_path / "converted.onnx")
    assert telltale in {each.op_type for each in model.graph.node}
    check_model(model, {"image": rand(2, 3, 12, 12)}, tolerance=0.02)


@pytest.mark.parametrize(
    ("malformed", "cause"),
    [
        (microsoft("FusedConv", rand(1, 2, 5), rand(3, 2, 2), activation="Wobble"), "Wobble"),
        (microsoft("FusedConv", rand(1, 2, 5), rand(3, 2, 2), activation="Clip"), "both bounds"),
        (microsoft("FusedMatMul", rand(3), rand(3), transBatchA=1), "transBatchA"),
        (microsoft("QLinearAdd", *quantized(3)), "input 3 is missing"),
    ],
    ids=str,
)
def test_refusals(malformed, cause):
    check_refused(malformed, cause)
