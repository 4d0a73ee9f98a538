"""Convolutions and pooling."""

from itertools import product

import numpy as np
import pytest

from harness import check_node
from harness import random_array as rand
from harness.cases import by_float32, by_reference, case, check_cases, check_refused, run_cases

AUTO_PADS = ["SAME_UPPER", "SAME_LOWER", "VALID"]
IMAGE = rand(2, 4, 9, 8)


def windows(seed, count, dilated=True):
    """Random images, kernels and attributes, of one to three spatial axes."""
    generator = np.random.default_rng(seed)
    for _ in range(count):
        rank = int(generator.integers(1, 4))
        kernel = generator.integers(1, 4, rank)
        attributes = {
            "strides": generator.integers(1, 4, rank).tolist(),
            "pads": generator.integers(0, np.tile(kernel, 2)).tolist(),
        }
        if dilated:
            attributes["dilations"] = generator.integers(1, 3, rank).tolist()
        yield generator.integers(5, 10, rank).tolist(), kernel.tolist(), attributes


@pytest.mark.parametrize("constant", [(), (1, 2)])
def test_conv(constant):
    cases = [
        case("Conv", rand(2, 4, *image), rand(8, 4 // group, *kernel), rand(8), constant=constant, group=group, **rest)
        for group in (1, 2, 4)
        for image, kernel, rest in windows(group, 12)
    ]
    cases += [
        case("Conv", IMAGE, rand(3, 4, 2, 3), constant=constant, auto_pad=auto_pad, strides=strides)
        for auto_pad, strides in product(AUTO_PADS, ([1, 1], [2, 3], [4, 5]))
    ]
    cases += [
        case("Conv", rand(1, 33, 40, 41), rand(5, 33, 3, 3), constant=constant, pads=[1, 1, 1, 1]),
        case("Conv", rand(1, 2, 3, 4, 3, 4), rand(2, 2, 2, 2, 2, 2), constant=constant),
        case("Conv", rand(1, 2, 2, 2), rand(2, 2, 1, 1), rand(2), constant=constant, pads=[3, 3, 3, 3]),
        case("Conv", rand(0, 4, 9, 8), rand(3, 4, 2, 3), constant=constant),
    ]
    check_cases(cases)


@pytest.mark.parametrize("constant", [(), (1, 2)])
def test_conv_transpose(constant):
    def transposed(image, weights, **attributes):
        return case("ConvTranspose", image, weights, constant=constant, **attributes)

    cases = [
        case(
            "ConvTranspose",
            rand(2, 4, *image),
            rand(4, 3, *kernel),
            rand(3 * group),
            constant=constant,
            group=group,
            **rest,
        )
        for group in (1, 2, 4)
        for image, kernel, rest in windows(group, 8)
    ]
    cases += [
        transposed(IMAGE, rand(4, 2, 2, 3), auto_pad=auto_pad, strides=strides)
        for auto_pad, strides in product(AUTO_PADS, ([1, 1], [2, 2], [3, 4]))
    ]
    cases += [
        transposed(IMAGE, rand(4, 2, 3, 3), strides=[2, 3], output_padding=[1, 2], pads=[1, 0, 1, 1]),
        transposed(IMAGE, rand(4, 2, 3, 3), strides=[2, 2], output_shape=[18, 14]),
        transposed(IMAGE, rand(4, 2, 3, 3), strides=[2, 2], output_shape=[20, 18]),
        transposed(rand(1, 3, 40, 41), rand(3, 20, 3, 3), strides=[2, 2]),
    ]
    check_cases(cases)


def test_deform_conv_and_col2im():
    def deformed(rows, columns, group, offset_group, masked, **attributes):
        offsets = 2 * rand(2, offset_group * 12, rows, columns)
        rest = [rand(6), rand(2, offset_group * 6, rows, columns)] if masked else []
        weights = rand(6, 4 // group, 2, 3)
        return case("DeformConv", IMAGE, weights, offsets, *rest, group=group, offset_group=offset_group, **attributes)

    def folded(image, block, blocks, **attributes):
        patches = rand(2, 3 * int(np.prod(block)), blocks)
        return case("Col2Im", patches, np.array(image), np.array(block), constant=[1, 2], **attributes)

    cases = [deformed(8, 6, *each) for each in product((1, 2), (1, 4), (False, True))]
    cases += [
        deformed(5, 6, 2, 2, True, strides=[2, 1], dilations=[1, 2], pads=[1, 1, 1, 1]),
        folded([5, 6], [2, 3], 16),
        folded([5, 6], [2, 3], 12, strides=[2, 1], dilations=[1, 2], pads=[1, 1, 1, 1]),
        folded([3, 4, 5], [2, 2, 2], 24),
        folded([7], [3], 3, strides=[2]),
    ]
    check_cases(cases)


@pytest.mark.parametrize("ceil_mode", [0, 1])
def test_pools(ceil_mode):
    variants = [
        ("MaxPool", {}),
        ("MaxPool", {"outputs": 2}),
        ("MaxPool", {"outputs": 2, "storage_order": 1}),
        ("AveragePool", {}),
        ("AveragePool", {"count_include_pad": 1}),
        ("LpPool", {"p": 3}),
    ]
    cases = [
        case(op_type, rand(2, 3, *image), kernel_shape=kernel, ceil_mode=ceil_mode, **options, **rest)
        for op_type, options in variants
        for image, kernel, rest in windows(ceil_mode, 12)
    ]
    cases += [
        case(op_type, IMAGE, kernel_shape=[3, 2], strides=[2, 1], auto_pad=auto_pad, ceil_mode=ceil_mode, **options)
        for (op_type, options), auto_pad in product(variants, AUTO_PADS)
    ]
    check_cases(cases)


def test_global_pools_ties_and_unpooling():
    pools = ["GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool"]
    cases = [case(op_type, rand(2, 3, *image)) for op_type, image in product(pools, ([7], [5, 6], [2, 3, 4]))]
    cases += [
        case("MaxPool", rand(2, 3, 9, 8, dtype=dtype) // 4, kernel_shape=[3, 3], pads=[1, 1, 1, 1], outputs=outputs)
        for dtype, outputs in product((np.int8, np.uint8), (1, 2))
    ]
    pooled, indices = rand(1, 2, 2, 2), np.array([5, 7, 13, 15, 16, 18, 25, 30]).reshape(1, 2, 2, 2)
    cases += [
        case("MaxPool", rand(0, 3, 9, 8), kernel_shape=[2, 2]),
        case("MaxPool", rand(1, 3, 1, 8), kernel_shape=[2, 2], strides=[2, 2]),
        case("AveragePool", rand(1, 3, 5, 5), kernel_shape=[7, 7], strides=[7, 7], count_include_pad=1),
        case("MaxUnpool", pooled, indices, kernel_shape=[2, 2], strides=[2, 2]),
        case("MaxUnpool", pooled, indices, np.array([1, 2, 5, 5]), constant=[2], kernel_shape=[2, 2], strides=[2, 2]),
    ]
    check_cases(cases, opset=21)


@pytest.mark.parametrize(("dtype", "opset"), [(np.float16, 21), (np.float64, 21), (np.float32, 7), (np.float32, 10)])
def test_other_types_and_old_opsets(dtype, opset):
    image, weights = IMAGE.astype(dtype), rand(4, 4, 3, 3, dtype=dtype)
    cases = [
        case(op_type, image, weights, rand(4, dtype=dtype), strides=[2, 1]) for op_type in ("Conv", "ConvTranspose")
    ]
    cases += [case(f"{kind}Pool", image, kernel_shape=[3, 2], pads=[1, 1, 1, 0]) for kind in ("Max", "Average", "Lp")]
    cases += [case(f"Global{kind}Pool", image) for kind in ("Max", "Average", "Lp")]
    check_cases(cases, opset, by_float32)


def test_what_onnxruntime_does_not_run():
    patches = [rand(1, 8, 9, dtype=dtype) for dtype in (np.int8, np.uint16, np.int32)]
    cases = [case("Col2Im", each, np.array([4, 4]), np.array([2, 2]), constant=[1, 2]) for each in patches]
    check_cases(cases, oracle=by_float32)
    check_cases([case("Conv", IMAGE, rand(3, 4, 3, 2), auto_pad="SAME_UPPER", dilations=[2, 3])], oracle=by_reference)
    volume, weights = rand(1, 2, 4, 5, 6), rand(3, 2, 2, 2, 2)
    unshifted = case("DeformConv", volume, weights, np.zeros((1, 24, 3, 4, 5), np.float32))
    np.testing.assert_allclose(*run_cases([unshifted, case("Conv", volume, weights)], 22), atol=1e-5)


def test_sizes_may_stay_open_until_the_run():
    check_node("Conv", IMAGE, rand(3, 4, 2, 3), constant=[1], ranged=True, auto_pad="SAME_LOWER", strides=[2, 2])


@pytest.mark.parametrize(
    ("malformed", "cause"),
    [
        (case("Conv", IMAGE, rand(3, 3, 2, 2)), "do not fit"),
        (case("Conv", IMAGE, rand(3, 4, 2)), "as many dims"),
        (case("Conv", IMAGE, rand(3, 4, 10, 2)), "larger than the padded input"),
        (case("Conv", IMAGE, rand(3, 4, 2, 2), rand(4)), "bias"),
        (case("Conv", IMAGE, rand(3, 4, 2, 2), group=0), "group"),
        (case("Conv", IMAGE, rand(3, 4, 2, 2), strides=[0, 1]), "strides"),
        (case("Conv", IMAGE, rand(3, 4, 2, 2), pads=[2**62] * 4), "pads"),
        (case("Conv", IMAGE, rand(3, 4, 2, 2), auto_pad="SAME"), "auto_pad"),
        (case("ConvTranspose", IMAGE, rand(4, 4, 2, 2), pads=[5] * 4), "leave nothing"),
        (case("DeformConv", IMAGE, rand(3, 4, 2, 2), rand(2, 8, 8, 8)), "offsets"),
        (case("Col2Im", rand(1, 4, 8), np.array([4, 4]), np.array([2, 2]), constant=[1, 2]), "9 blocks"),
        (case("MaxPool", IMAGE), "kernel_shape"),
        (case("AveragePool", IMAGE, kernel_shape=[2, 2], pads=[2] * 4), "smaller than the kernel"),
        (case("GlobalMaxPool", rand(2, 3)), "at least 3 dims"),
        (case("MaxUnpool", rand(1, 1, 1), np.array([[[2]]]), kernel_shape=[2]), "out of range"),
    ],
    ids=str,
)
def test_refusals(malformed, cause):
    check_refused(malformed, cause)
