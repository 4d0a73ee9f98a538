"""Resizing, sampling and the heads of detectors."""

from itertools import product

import numpy as np
import pytest

from harness import random_array as rand
from harness.cases import by_float32, by_reference, case, check_cases, check_refused

IMAGE = rand(2, 3, 7, 10)
COORDINATES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def floats(*values):
    return np.array(values, np.float32)


def resized(image, target, coordinates="half_pixel", roi=None, **attributes):
    """`target` holds scales if it is of floats, and sizes otherwise."""
    operands = [target] if target.dtype == np.float32 else [None, target]
    return case(
        "Resize", image, roi, *operands, constant=[2, 3], coordinate_transformation_mode=coordinates, **attributes
    )


TARGETS = [floats(1, 1, 2, 2), floats(1, 1, 0.6, 1.7), np.array([2, 3, 1, 25]), np.array([2, 3, 7, 4])]


def test_resize_nearest():
    cases = [
        resized(IMAGE, target, coordinates, nearest_mode=rounding)
        for target, coordinates, rounding in product(TARGETS, COORDINATES, ROUNDINGS)
    ]
    cases += [resized(IMAGE, floats(2, 0.5, 1, 3)), resized(IMAGE, floats(1, 1, 1, 1)), resized(rand(5), floats(2.5))]
    near_ties = [(np.array([19]), ROUNDINGS[0], 28), (floats(2.9), ROUNDINGS[1], 17)]
    cases += [resized(rand(size), target, nearest_mode=rounding) for target, rounding, size in near_ties]
    check_cases(cases)


def test_resize_with_filters():
    filters = [
        {"mode": "linear"},
        {"mode": "cubic"},
        {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1},
    ]
    cases = [resized(IMAGE, *place, **options) for *place, options in product(TARGETS, COORDINATES, filters)]
    cases += [resized(IMAGE, target, antialias=1, **options) for target, options in product(TARGETS, filters)]
    cases += [
        resized(rand(1, 2, 3, 4, 5), floats(1, 1, 2, 0.5, 1.5), mode="linear"),
        resized(IMAGE, floats(1, 2, 3, 1), mode="linear"),
        resized(IMAGE, floats(1, 1, 1.1, 2), mode="linear", antialias=1),
        resized(IMAGE, floats(2, 3), mode="linear", axes=[3, 2]),
        resized(rand(0, 3, 7, 10), floats(1, 1, 2, 2), mode="linear"),
    ]
    cases += [
        resized(IMAGE, np.array([9, 9]), mode="linear", axes=[2, 3], keep_aspect_ratio_policy=policy)
        for policy in ("not_larger", "not_smaller")
    ]
    cases += [
        resized(IMAGE, np.array([2, 3, 5, 13]), "tf_crop_and_resize", roi, mode=mode, extrapolation_value=7.0)
        for roi in (floats(0, 0, 0.13, 0.2, 1, 1, 0.8, 0.9), floats(0, 0, -0.3, 0.4, 1, 1, 0.9, 1.4))
        for mode in ("nearest", "linear", "cubic")
    ]
    check_cases(cases)


def test_resize_other_types():
    types = [np.float16, np.float64, np.int8, np.uint8, np.int32, np.int64]
    cases = [
        resized((30 * np.abs(IMAGE)).astype(dtype), TARGETS[1], mode=mode)
        for dtype, mode in product(types, ("nearest", "linear"))
    ]
    check_cases([*cases, resized(IMAGE > 0, TARGETS[0])], oracle=by_float32, steps=1)
    flat = np.full((1, 1, 7, 10), 255, np.uint8)
    check_cases([resized(flat, TARGETS[1], mode="linear")], oracle=lambda *_: [np.full((1, 1, 4, 17), 255, np.uint8)])


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_resize_in_old_opsets(mode):
    growing = floats(1, 1, 1.5, 3)
    check_cases([case("Upsample", IMAGE, scales=growing.tolist(), mode=mode)], 7)
    check_cases([case("Upsample", IMAGE, growing, constant=[1], mode=mode)], 9)
    check_cases([case("Resize", IMAGE, scales, constant=[1], mode=mode) for scales in TARGETS[:2]], 10)
    with_empties = [
        case("Resize", IMAGE, floats(), floats(), TARGETS[2], constant=[1, 2, 3], mode=mode),
        case(
            "Resize", IMAGE, floats(), growing, constant=[1, 2], coordinate_transformation_mode="tf_half_pixel_for_nn"
        ),
    ]
    check_cases(with_empties, 11)


def test_grid_sample():
    def sampled(image, grid, modes):
        return [
            case("GridSample", image, grid, mode=mode, padding_mode=padding, align_corners=align)
            for mode, padding, align in product(modes, ("zeros", "border", "reflection"), (0, 1))
        ]

    cases = sampled(IMAGE, 2 * rand(2, 5, 6, 2), ("nearest", "linear", "cubic"))
    cases += sampled(rand(2, 2, 3, 4, 5), rand(2, 3, 2, 4, 3), ("nearest", "linear"))
    cases += [
        case(
            "AffineGrid", rand(2, len(size), len(size) + 1), np.array([2, 1, *size]), constant=[1], align_corners=align
        )
        for size, align in product(([3, 4], [2, 3, 4]), (0, 1))
    ]
    check_cases(cases, 20)
    check_cases(sampled(IMAGE, rand(2, 5, 6, 2), ("bilinear", "bicubic")), 16)
    images = [rand(2, 3, 7, 10, dtype=dtype) for dtype in (np.float16, np.float64, np.uint8, np.int32)]
    check_cases([case("GridSample", each, rand(2, 5, 6, 2), mode="nearest") for each in images], 20, by_float32)
    check_cases([case("GridSample", rand(2, 3, 7), rand(2, 5, 1))], 20, by_reference)


def test_regions():
    regions = floats([0, 0, 9, 6], [1.3, 2.2, 5.1, 4.9], [-4, -3, 14, 9], [3, 3, 3, 3], [30, 30, 40, 40])
    items = np.array([0, 1, 1, 0, 1])

    def aligned(**attributes):
        return [
            case(
                "RoiAlign",
                IMAGE,
                regions,
                items,
                output_height=2,
                output_width=3,
                mode=mode,
                sampling_ratio=ratio,
                **attributes,
            )
            for mode, ratio in product(("avg", "max"), (0, 2))
        ]

    numbered = np.column_stack([items.astype(np.float32), regions])
    cases = [*aligned(), *aligned(spatial_scale=0.5, coordinate_transformation_mode="output_half_pixel")]
    cases += [case("MaxRoiPool", IMAGE, numbered, pooled_shape=[2, 3], spatial_scale=scale) for scale in (1.0, 0.5)]
    check_cases([*cases, case("RoiAlign", IMAGE, regions[:0], items[:0])], 16)
    check_cases(aligned(), 10)


def test_non_max_suppression():
    boxes, scores = np.abs(rand(2, 60, 4)), rand(2, 3, 60)
    settings = [
        (),
        (np.array([5]), floats(0.3)),
        (np.array(2**63 - 1), np.float32(0.1), np.float32(0.2)),
        (np.array([9]), None, floats(0)),
        (np.array([9]), floats(0.5), floats(99)),
    ]
    cases = [
        case("NonMaxSuppression", boxes, scores, *each, constant=[2], center_point_box=centred)
        for each, centred in product(settings, (0, 1))
    ]
    cases.append(case("NonMaxSuppression", boxes, np.ones_like(scores), *settings[1], constant=[2]))
    check_cases(cases, 11)


@pytest.mark.parametrize(
    ("malformed", "cause"),
    [
        (resized(IMAGE, floats(2, 2)), "scales"),
        (resized(IMAGE, floats(1, 1, np.nan, 2)), "scales"),
        (resized(IMAGE, floats(1, 1, 1e30, 2)), "limit"),
        (resized(IMAGE, np.array([2, 3, -1, 2])), "sizes"),
        (resized(IMAGE, TARGETS[0], mode="area"), "area"),
        (resized(IMAGE, floats(2, 2), axes=[3, -1]), "twice"),
        (resized(IMAGE, TARGETS[0], "tf_crop_and_resize", floats(0, 1)), "roi"),
        (resized(rand(0, 2), np.array([2, 2])), "empty axis"),
        (case("GridSample", IMAGE, rand(2, 5, 6, 3)), "does not fit"),
        (case("AffineGrid", rand(1, 2, 3), np.array([2, 1, 3, 3]), constant=[1]), "theta"),
        (case("RoiAlign", IMAGE, rand(1, 4), np.array([2])), "out of range"),
        (case("RoiAlign", IMAGE, floats([0, 0, np.inf, 1]), np.array([0])), "too large"),
        (case("MaxRoiPool", IMAGE, floats([-1, 0, 0, 1, 1]), pooled_shape=[1, 1]), "out of range"),
        (case("NonMaxSuppression", rand(1, 5, 4), rand(1, 1, 6)), "boxes"),
        (case("NonMaxSuppression", rand(1, 5, 4), rand(1, 1, 5), np.array([1]), floats(2)), "iou_threshold"),
    ],
    ids=str,
)
def test_refusals(malformed, cause):
    check_refused(malformed, cause)
