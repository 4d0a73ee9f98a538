"""The geometry unit against Pillow and NumPy. Tolerances are in levels of 255."""

from ctypes import POINTER, byref, c_double, c_uint8, c_uint16, c_uint32, c_void_p

import numpy as np
import pytest
from PIL import Image

from harness import AclError, call, pointer
from harness.dvpp import (
    BGR,
    FORMATS,
    GREY,
    NV12,
    NV21,
    NV24,
    PACKED,
    RGB,
    RGBA,
    YUV444,
    YUYV,
    Picture,
    assert_within,
    interpolation,
    run,
    subsampling,
)

# Fixed-point weights and one rounding, against Pillow in floating point.
BILINEAR = 1
YUV_FORMATS = [code for code in FORMATS if code != GREY and "R" not in PACKED.get(code, "")]


def bilinear(plane, shape):
    """Pillow's affine transform interpolates without anti-aliasing, unlike its resize."""
    matrix = (plane.shape[1] / shape[1], 0, 0, 0, plane.shape[0] / shape[0], 0)
    image = Image.fromarray(plane.astype(np.float32))
    return np.asarray(image.transform(shape[::-1], Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR))


def nearest(plane, shape):
    rows, columns = (np.floor(np.arange(new) * (1 / (new / old))) for new, old in zip(shape, plane.shape, strict=True))
    return plane[np.ix_(rows.astype(int), columns.astype(int))]


def bicubic(plane, shape):
    return np.asarray(Image.fromarray(plane).resize(shape[::-1], Image.Resampling.BICUBIC))


def scaled_like(planes, targets, method=bilinear):
    return [method(plane, target.shape) for plane, target in zip(planes, targets, strict=True)]


def cut(planes, code, left, right, top, bottom):
    steps = [(1, 1), subsampling(code), subsampling(code), (1, 1)]
    return [
        plane[top // down : bottom // down + 1, left // across : right // across + 1]
        for plane, (across, down) in zip(planes, steps, strict=False)
    ]


def roi(*sides):
    return pointer("acldvppCreateRoiConfig", *sides)


def border(kind, left, right, top, bottom, values=(10, 200, 90)):
    config = pointer("acldvppCreateBorderConfig")
    for name, value in {"BorderType": kind, "Left": left, "Right": right, "Top": top, "Bottom": bottom}.items():
        call(f"acldvppSetBorderConfig{name}", config, value)
    for index, value in enumerate(values):
        call("acldvppSetBorderConfigValue", config, index, c_double(value))
    return config


def converted(source, code, **parameters):
    output = Picture(code, *source.fields()[1:3])
    run("VpcConvertColor", source, output, **parameters)
    assert output.has_untouched_padding()
    return output


@pytest.mark.parametrize("code", FORMATS)
def test_every_format_is_resized(code):
    source = Picture(code, 74, 46).with_noise()
    for size in [(74, 46), (30, 18), (150, 100), (10, 90), (74, 6)]:
        output = Picture(code, *size)
        run("VpcResize", source, output, interpolation(0))
        assert_within(output.planes(), scaled_like(source.planes(), output.planes()), BILINEAR)
        assert output.has_untouched_padding()


@pytest.mark.parametrize(
    ("code", "method", "levels"),
    [(1, bilinear, BILINEAR), (3, bilinear, BILINEAR), (2, nearest, 0), (4, nearest, 0), (5, bicubic, 1)],
)
@pytest.mark.parametrize(("before", "after"), [((101, 57), (40, 22)), ((33, 21), (400, 330)), ((700, 400), (10, 6))])
def test_interpolations_on_odd_sizes(code, method, levels, before, after):
    source, output = Picture(NV12, *before).with_noise(), Picture(NV21, *after)
    run("VpcResize", source, output, interpolation(code))
    assert_within(output.planes(), scaled_like(source.planes(), output.planes(), method), levels)


@pytest.mark.parametrize("code", [NV12, YUYV, 8, NV24, 1000, BGR, GREY])
def test_crop_and_paste_touch_only_their_areas(code):
    source, random = Picture(code, 64, 48).with_noise(), np.random.default_rng(code)
    for _ in range(12):
        crop, paste = ([int(random.integers(*limits)) for limits in [(20,), (30, 64), (20,), (26, 48)]] for _ in "ab")
        output = Picture(code, 64, 48).with_noise(1)
        expected = output.buffer.read().astype(float)
        areas = cut(output.views(expected), code, *paste)
        for area, scaled in zip(areas, scaled_like(cut(source.planes(), code, *crop), areas), strict=True):
            area[:] = scaled
        run("VpcCropAndPaste", source, output, roi(*crop), roi(*paste))
        actual = output.buffer.read()
        assert_within([actual], [expected], BILINEAR)
        for area in (*areas, *cut(output.views(actual), code, *paste)):
            area[:] = 0
        assert (actual == expected).all()


def test_the_crop_forms_scale_with_their_interpolation():
    source, crop, whole = Picture(NV12, 64, 48).with_noise(), (4, 43, 6, 29), (0, 31, 0, 19)
    forms = {"Crop": [], "CropResize": [interpolation(2)], "CropResizePaste": [roi(*whole), interpolation(2)]}
    for form, rest in forms.items():
        output = Picture(NV12, 32, 20)
        run(f"Vpc{form}", source, output, roi(*crop), *rest)
        expected = scaled_like(cut(source.planes(), NV12, *crop), output.planes(), nearest if rest else bilinear)
        assert_within(output.planes(), expected, BILINEAR)


def test_an_unscaled_odd_crop_keeps_each_pixels_own_chroma():
    source, output = Picture(NV12, 64, 48).with_noise(), Picture(YUV444, 21, 13)
    run("VpcCrop", source, output, roi(3, 23, 5, 17))
    assert_within(output.planes(), cut(converted(source, YUV444).planes(), YUV444, 3, 23, 5, 17), 0)


@pytest.mark.parametrize("code", YUV_FORMATS)
def test_colour_conversion_agrees_with_pillow(code):
    """Pillow's tables truncate, which costs it a level; averaging chroma afterwards adds half a level."""
    (across, down), rgb, yuv = subsampling(code), Picture(BGR, 38, 22).with_noise(), Picture(code, 38, 22).with_noise()
    luma, *chroma = Image.fromarray(np.dstack(rgb.planes())).convert("YCbCr").split()
    expected = [luma, *(band.reduce((across, down)) for band in chroma)]
    assert_within(converted(rgb, code).planes(), [np.asarray(band) for band in expected], 1)

    luma, *chroma = yuv.planes()
    full = [luma, *(plane.repeat(down, 0).repeat(across, 1) for plane in chroma)]
    assert_within(converted(yuv, NV24).planes(), full, 0)
    expected = Image.merge("YCbCr", [Image.fromarray(plane) for plane in full]).convert("RGB").convert("RGBA").split()
    assert_within(converted(yuv, RGBA).planes(), [np.asarray(band) for band in expected], 1)


def test_grey_and_alpha_in_conversions():
    grey, rgba = Picture(GREY, 21, 13).with_noise(), Picture(RGBA, 21, 13).with_noise()
    assert_within(converted(grey, RGB).planes(), grey.planes() * 3, 0)
    assert_within(converted(grey, NV24).planes(), grey.planes() + [np.full((13, 21), 128)] * 2, 0)
    assert_within(
        converted(rgba, GREY).planes(), [np.asarray(Image.fromarray(np.dstack(rgba.planes())).convert("L"))], 1
    )
    assert_within(converted(rgba, 15).planes(), rgba.planes(), 0)
    assert_within(converted(rgba, BGR).planes(), rgba.planes()[:3], 0)


# The published Y, U and V of pure red, and the Y of pure green.
MATRICES = [(76, 85, 255, 150), (81, 90, 240, 145), (54, 99, 255, 182), (63, 102, 240, 173), (67, 92, 255, 173)]


@pytest.mark.parametrize(("matrix", "levels"), list(enumerate([*MATRICES, (74, 97, 240, 164)])))
def test_colour_matrices(matrix, levels):
    source = Picture(RGB, 16, 8).with_noise()
    planes = source.planes()
    for plane, first_two in zip(planes, [(255, 0), (0, 255), (0, 0)], strict=True):
        plane[0, :2] = first_two
    yuv = converted(source.fill(planes), YUV444, matrix=matrix)
    assert (*(plane[0, 0] for plane in yuv.planes()), yuv.planes()[0][0, 1]) == levels
    assert_within(converted(yuv, RGB, matrix=matrix).planes(), planes, 2)


def test_output_strides_of_zero_mean_the_least():
    source, output = Picture(RGB, 21, 13).with_noise(), Picture(BGR, 21, 13, WidthStride=0, HeightStride=0, Size=819)
    run("VpcConvertColor", source, output)
    assert (output.buffer.read().reshape(13, 21, 3) == np.dstack(source.planes()[::-1])).all()


def padded(planes, code, kind, left, right, top, bottom):
    steps, mode = [(1, 1), subsampling(code), subsampling(code)], ["constant", "edge", "symmetric", "reflect"][kind]
    return [
        np.pad(
            plane,
            ((top // down, bottom // down), (left // across, right // across)),
            mode,
            **({} if kind else {"constant_values": value}),
        )
        for plane, (across, down), value in zip(planes, steps, (10, 200, 90), strict=True)
    ]


@pytest.mark.parametrize("kind", range(4))
@pytest.mark.parametrize(("code", "margins"), [(NV12, (2, 40, 30, 0)), (BGR, (3, 0, 1, 33)), (YUYV, (4, 2, 1, 2))])
def test_borders_are_numpys(code, margins, kind):
    source, output = Picture(code, 16, 12).with_noise(), Picture(code, 16 + sum(margins[:2]), 12 + sum(margins[2:]))
    run("VpcMakeBorder", source, output, border(kind, *margins))
    assert_within(output.planes(), padded(source.planes(), code, kind, *margins), 0)
    assert output.has_untouched_padding()


def test_an_odd_border_on_nv12_and_an_rgb_constant():
    source, output = Picture(NV12, 16, 12).with_noise(), Picture(NV12, 20, 14)
    run("VpcMakeBorder", source, output, border(0, 1, 3, 1, 1))
    luma, *chroma = padded(converted(source, NV24).planes(), NV24, 0, 1, 3, 1, 1)
    assert_within(output.planes(), [luma, *(plane.reshape(7, 2, 10, 2).mean((1, 3)) for plane in chroma)], 0.5)
    run("VpcMakeBorder", Picture(BGR, 16, 12), output, border(0, 2, 2, 2, 0, (255, 0, 0)))
    assert [plane[0, 0] for plane in output.planes()] == [76, 85, 255]


def batch_of(sizes):
    batch = pointer("acldvppCreateBatchPicDesc", len(sizes))
    return batch, [Picture(NV12, *size, pointer("acldvppGetPicDesc", batch, index)) for index, size in enumerate(sizes)]


def handles(configs):
    return (c_void_p * len(configs))(*configs)


@pytest.mark.parametrize("form", ["Crop", "CropResize", "CropAndPaste", "CropResizePaste", "CropResizeMakeBorder"])
def test_batches_pair_each_output_with_its_input_and_areas(form):
    (inputs, sources), (outputs, targets) = batch_of([(64, 48), (20, 20), (50, 70)]), batch_of([(32, 24)] * 3)
    sources = [source.with_noise(seed) for seed, source in enumerate(sources)]
    crops, pastes = [(0, 63, 0, 47), (10, 29, 4, 17), (2, 41, 8, 69)], [(0, 15, 0, 9), (16, 31, 2, 23), (4, 29, 6, 21)]
    rest = [interpolation(2)] if "Resize" in form else []
    if "Paste" in form:
        rest.insert(0, handles([roi(*paste) for paste in pastes]))
    elif "Border" in form:
        rest.insert(0, handles([border(0, left, 31 - right, top, 23 - bottom) for left, right, top, bottom in pastes]))
    else:
        pastes = [(0, 31, 0, 23)] * 3
    run(f"VpcBatch{form}", inputs, (c_uint32 * 3)(2, 0, 1), 3, outputs, handles([roi(*crop) for crop in crops]), *rest)
    for source, target, crop, paste in zip([0, 0, 2], targets, crops, pastes, strict=True):
        areas, method = cut(target.planes(), NV12, *paste), nearest if "Resize" in form else bilinear
        assert_within(areas, scaled_like(cut(sources[source].planes(), NV12, *crop), areas, method), BILINEAR)
        if "Border" in form:
            assert [plane[-1, 0] for plane in target.planes()] == [10, 200, 90]


def test_a_batch_is_checked_whole_before_any_of_it_runs():
    (inputs, sources), (outputs, targets) = batch_of([(64, 48)]), batch_of([(32, 24)] * 2)
    sources[0].with_noise()
    before, crops = targets[0].buffer.read(), handles([roi(0, 63, 0, 47), roi(0, 64, 0, 47)])
    for cause, counts in {"add up to 3": [3], "size is 2": [1, 1], "output 1: the crop area": [2]}.items():
        with pytest.raises(AclError, match=cause):
            run("VpcBatchCrop", inputs, (c_uint32 * len(counts))(*counts), len(counts), outputs, crops)
    with pytest.raises(AclError, match="more than 256"):
        run("VpcBatchCrop", inputs, (c_uint32 * 1)(257), 1, pointer("acldvppCreateBatchPicDesc", 257), crops)
    assert (targets[0].buffer.read() == before).all()


@pytest.mark.parametrize("code", [NV21, BGR, GREY])
def test_histograms_and_look_up_tables(code):
    source, output = Picture(code, 38, 22).with_noise(), Picture(code, 38, 22)
    histogram, tables = pointer("acldvppCreateHist"), pointer("acldvppCreateLutMap")
    run("VpcCalcHist", source, histogram, None)
    expected = []
    for component, plane in enumerate(source.planes()):
        counts, table, count_len, table_len = POINTER(c_uint32)(), POINTER(c_uint8)(), c_uint16(), c_uint32()
        call("acldvppGetHistData", histogram, component, byref(counts), byref(count_len))
        assert counts[: count_len.value] == Image.fromarray(plane).histogram()
        call("acldvppGetLutMapData", tables, component, byref(table), byref(table_len))
        levels = np.ctypeslib.as_array(table, (table_len.value,))
        levels[:] = np.random.default_rng(component).permutation(256)
        expected.append(levels[plane])
    run("VpcEqualizeHist", source, output, tables)
    assert_within(output.planes(), expected, 0)
    call("acldvppClearHist", histogram)
    assert not any(counts[:256])
