"""Recurrent layers, attention, and the transforms of signals."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from harness import random_array as rand
from harness.cases import by_float32, by_onnxruntime, by_reference, case, check_cases, check_refused, run_cases

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
LENGTHS = np.array([5, 2, 0], np.int32)


def recurrent(op_type, full=True, lengths=None, direction="forward", dtype=np.float32, hidden=18, **attributes):
    sides, width = 1 + (direction == "bidirectional"), GATES[op_type] * hidden
    shapes = [(5, 3, 4), (sides, width, 4), (sides, width, hidden)]
    if full:
        shapes += [(sides, 2 * width), None, (sides, 3, hidden)]
        shapes += [(sides, 3, hidden), (sides, 3 * hidden)] * (op_type == "LSTM")
    operands = [rand(*shape, dtype=dtype, seed=seed) / 4 if shape else lengths for seed, shape in enumerate(shapes)]
    outputs = 2 + (op_type == "LSTM")
    return case(
        op_type, *operands, constant=[1, 2, 3], outputs=outputs, hidden_size=hidden, direction=direction, **attributes
    )


@pytest.mark.parametrize("opset", [7, 14])
def test_recurrent_layers(opset):
    directions = ["forward", "reverse", "bidirectional"]
    cases = [recurrent(op_type, False) for op_type in GATES]
    cases += [recurrent(op_type, True, *rest) for op_type, *rest in product(GATES, (None, LENGTHS), directions)]
    cases += [recurrent(op_type, clip=0.3) for op_type in GATES]
    cases += [
        recurrent("GRU", linear_before_reset=1),
        recurrent("LSTM", input_forget=1),
        recurrent("RNN", direction="bidirectional", activations=["Relu", "Softsign"]),
        recurrent("GRU", activations=["Sigmoid", "LeakyRelu"], activation_alpha=[0.3]),
        recurrent("GRU", activations=["HardSigmoid", "Softplus"], activation_alpha=[0.3], activation_beta=[0.4]),
        recurrent("GRU", activations=["Sigmoid", "ThresholdedRelu"], activation_alpha=[0.1]),
        recurrent(
            "LSTM",
            activations=["Affine", "ScaledTanh", "Elu"],
            activation_alpha=[0.3, 0.7, 0.9],
            activation_beta=[0.4, 1.2],
        ),
        replace(recurrent("LSTM", hidden=70), constant=[], outputs=1),
    ]
    check_cases(cases, opset)


def test_recurrent_layers_in_other_types_and_layouts():
    def by_swapping(only, opset):
        swapped = [each.swapaxes(0, 1) if index in (0, 5, 6) else each for index, each in enumerate(only.operands)]
        steps, *states = by_onnxruntime(
            replace(only, operands=swapped, attributes=only.attributes | {"layout": 0}), opset
        )
        return [steps.transpose(2, 0, 1, 3), *(each.swapaxes(0, 1) for each in states)]

    cases = [recurrent(op_type, dtype=dtype) for op_type, dtype in product(GATES, (np.float16, np.float64))]
    check_cases(cases, 14, by_float32)
    cases = []
    for op_type in GATES:
        usual = recurrent(op_type, lengths=LENGTHS, direction="bidirectional", layout=1)
        operands = [each.swapaxes(0, 1) if index in (0, 5, 6) else each for index, each in enumerate(usual.operands)]
        cases.append(replace(usual, operands=operands))
    check_cases(cases, 14, by_swapping)


def attention(*rest, key_heads=2, dtype=np.float32, **attributes):
    shapes = [(2, 4, 3, 8), (2, key_heads, 5, 8), (2, key_heads, 5, 6)]
    return case("Attention", *(rand(*shape, dtype=dtype) for shape in shapes), *rest, **attributes)


def test_attention():
    starving = np.arange(3)[:, None] > rand(3, 5) ** 2
    masks = [None, rand(3, 5), rand(2, 1, 3, 5), rand(2, 4, 3, 5), starving]
    cases = [
        attention(mask, key_heads=key_heads, is_causal=causal)
        for mask, key_heads, causal in product(masks, (1, 2, 4), (0, 1))
    ]
    past = rand(2, 2, 4, 8), rand(2, 2, 4, 6)
    cases += [attention(rand(3, 9), *past, outputs=4, qk_matmul_output_mode=mode, softcap=2.0) for mode in range(4)]
    cases += [
        attention(rand(3, 5), scale=0.7, softcap=1.5),
        attention(rand(3, 9), *past, outputs=3, is_causal=1),
        attention(dtype=np.float16),
        case("Attention", rand(2, 3, 32), rand(2, 5, 16), rand(2, 5, 12), q_num_heads=4, kv_num_heads=2),
    ]
    check_cases(cases, 23)


def test_newer_attention():
    lengths = np.array([4, 2])
    cases = [
        attention(mask, None, None, counts, is_causal=causal, left_window_size=left, right_window_size=right)
        for mask, counts in [(None, None), (rand(3, 4), lengths), (rand(2, 1, 3, 4) > -1, None)]
        for causal, left, right in [(0, -1, -1), (1, -1, -1), (1, 1, -1), (0, 0, 1)]
    ]
    check_cases([*cases, attention(dtype=np.float64)], 25, by_reference)


def test_a_mask_of_one_row_is_shared_by_all_queries():
    row = rand(2, 1, 1, 5) > -1
    shared, repeated = run_cases([attention(mask, is_causal=1) for mask in (row, row.repeat(3, axis=2))], 23)
    np.testing.assert_array_equal(shared, repeated)


def test_rotary_embedding():
    positions = np.array([[0, 1, 2], [6, 4, 5]])
    cases = [
        case(
            "RotaryEmbedding", rand(*shape), *caches, interleaved=interleaved, rotary_embedding_dim=rotated, num_heads=4
        )
        for shape, interleaved, rotated in product(((2, 4, 3, 8), (2, 3, 32)), (0, 1), (4, 8))
        for caches in [
            (rand(7, rotated // 2), rand(7, rotated // 2, seed=1), positions),
            (rand(2, 3, rotated // 2), rand(2, 3, rotated // 2, seed=1)),
        ]
    ]
    check_cases(cases, 23)


def test_linear_attention_layers():
    def linear(rule, queries=4, values=0, decays=2, rates=2, tokens=3, dtype=np.float32):
        heads = values or 2
        widths = [queries * 4, 8, heads * 5, decays * ("gated" in rule), rates * ("delta" in rule)]
        *vectors, decay, rate = (rand(2, tokens, width, dtype=dtype) / 2 if width else None for width in widths)
        attributes = {"q_num_heads": queries, "kv_num_heads": 2, "v_num_heads": values, "update_rule": rule}
        return case("LinearAttention", *vectors, rand(2, heads, 4, 5), decay, rate, outputs=3, **attributes)

    cases = [linear(rule) for rule in ("linear", "gated", "delta", "gated_delta")]
    cases += [
        linear("gated_delta", decays=8, rates=1),
        linear("gated_delta", queries=2, values=6, decays=24, rates=6),
        linear("gated_delta", tokens=0),
        linear("gated_delta", dtype=np.float16),
        case("CausalConvWithState", rand(2, 3, 6), rand(3, 1, 4), outputs=2),
        case("CausalConvWithState", rand(2, 3, 6), rand(3, 1, 1), outputs=2),
    ]
    cases += [
        case(
            "CausalConvWithState",
            rand(2, 3, length),
            rand(3, 1, 3),
            rand(3),
            rand(2, 3, 4),
            outputs=2,
            dilation=2,
            activation="silu",
        )
        for length in (1, 7)
    ]
    check_cases(cases, 29, by_reference)


def test_fourier_transforms():
    real, pairs = rand(2, 6, 7, 1), rand(2, 6, 7, 2)
    kinds = [(real, 0, 0), (real, 0, 1), (pairs, 0, 0), (pairs, 1, 0), (pairs, 1, 1)]
    cases = [
        case("DFT", signal, length, np.array(axis), constant=[1, 2], inverse=inverse, onesided=onesided)
        for (signal, inverse, onesided), length, axis in product(kinds, (None, np.array(5), np.array(16)), (1, -2))
    ]
    check_cases([*cases, case("DFT", pairs.astype(np.float64))], 20, by_reference)
    framed = [
        case("STFT", rand(2, 50, 1), np.array(7), window, length, constant=[1, 3], onesided=onesided)
        for (window, length), onesided in product([(rand(16), None), (None, np.array(12))], (0, 1))
    ]
    framed.append(case("STFT", rand(2, 50), np.array(7), rand(16), np.array(16), constant=[1, 3]))
    check_cases([*framed, case("DFT", pairs), case("DFT", real, axis=2, onesided=1)], 17)


def test_windows_and_mel_filters():
    cases = [
        case(f"{name}Window", np.array(11), constant=[0], periodic=periodic, output_datatype=datatype)
        for name, periodic, datatype in product(("Hann", "Hamming", "Blackman"), (0, 1), (1, 11))
    ]
    cases += [
        case("MelWeightMatrix", *map(np.int64, sizes), *map(np.float32, band), constant=[0, 1])
        for sizes, band in [((8, 16, 8192), (0, 4096)), ((80, 400, 16000), (20, 7600))]
    ]
    check_cases(cases, 17)
    newest = [case("HammingWindow", np.array(9), constant=[0], **each) for each in ({}, {"alpha": 0.6, "beta": 0.4})]
    check_cases([*newest, case("Identity", rand(1))], 29, by_reference)


@pytest.mark.parametrize(
    ("malformed", "cause"),
    [
        (recurrent("LSTM", activations=["Tanh", "Gelu", "Tanh"]), "Gelu"),
        (recurrent("LSTM", activations=["Tanh"]), "3 functions"),
        (recurrent("GRU", direction="up"), "direction"),
        (recurrent("GRU", lengths=LENGTHS + 1), "sequence length 6"),
        (case("RNN", rand(5, 3, 4), rand(1, 2, 3), rand(1, 2, 2), hidden_size=2), "W must"),
        (attention(key_heads=3), "does not fit"),
        (attention(rand(2, 5)), "mask"),
        (attention(None, rand(2, 2, 4, 8)), "together"),
        (case("RotaryEmbedding", rand(2, 4, 3, 8), rand(2, 3, 3), rand(2, 3, 3)), "caches"),
        (case("LinearAttention", *[rand(1, 2, 4)] * 3, q_num_heads=2, kv_num_heads=2), "decay"),
        (case("DFT", rand(2, 6, 3)), "last dim"),
        (case("STFT", rand(1, 8, 1), np.array(0), rand(4), constant=[1]), "frame_step"),
        (case("STFT", rand(1, 8, 1), np.array(1), rand(9), constant=[1]), "longer than"),
        (case("MelWeightMatrix", *map(np.int64, (8, 16, 100)), *map(np.float32, (0, 90)), constant=[0, 1]), "band"),
    ],
    ids=str,
)
def test_refusals(malformed, cause):
    check_refused(malformed, cause, 29)
