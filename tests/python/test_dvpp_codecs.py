"""JPEG and PNG against Pillow. Tolerances are in levels of 255."""

import io
import struct
import zlib
from ctypes import byref, c_uint32

import numpy as np
import pytest
from PIL import Image, ImageOps

from harness import AclError, call, pointer
from harness.dvpp import (
    GREY,
    NV12,
    NV21,
    NV24,
    RGB,
    RGBA,
    UNKNOWN,
    Buffer,
    Picture,
    assert_within,
    decode,
    decode_into,
    predicted_size,
    round_up,
    run,
    saved,
    scene,
    subsampling,
)

INVALID_PARAM, UNSUPPORTED_JPEG, TASK_FAILED = 100000, 148052, 507018
ROUND_UP = 1
# Two inverse transforms may differ by a level; upsampling for the comparison rounds once more.
LUMA, CHROMA = 1, 2
# The code that the header reports, and the format that UNKNOWN picks.
KINDS = {"444": (0, 6), "422": (1, 4), "420": (2, NV21), "grey": (3, GREY), "440": (4, 1001)}


def with_frame(file, width, height, sampling=None):
    start = file.index(b"\xff\xc0\x00\x11") + 5
    frame = struct.pack(">HHBBB", height, width, 3, 1, sampling or file[start + 6])
    return file[:start] + frame + file[start + 7 :]


def jpeg(kind, width, height, **options):
    if kind == "440":
        # Pillow cannot write it, but the blocks of a 422 file on its side make a valid one.
        return with_frame(jpeg("422", height, width, **options), width, height, 0x12)
    if kind == "grey":
        return saved(scene(width, height).convert("L"), "JPEG", **options)
    return saved(scene(width, height), "JPEG", subsampling=":".join(kind), **options)


def pillow_planes(file):
    image = Image.open(io.BytesIO(file))
    image.draft("YCbCr", image.size)
    return [np.asarray(band) for band in ImageOps.exif_transpose(image).split()]


def upsampled(picture, width, height):
    """With the triangle filter that Pillow's decoder uses."""
    luma, *chroma = picture.planes()
    full = [np.asarray(Image.fromarray(plane).resize(luma.shape[::-1], Image.Resampling.BILINEAR)) for plane in chroma]
    return [plane[:height, :width] for plane in (luma, *full)]


def assert_like_pillow(picture, file):
    expected = pillow_planes(file)
    actual = upsampled(picture, *expected[0].shape[::-1])
    assert_within(actual[:1], expected[:1], LUMA)
    assert_within(actual[1:], expected[1:], CHROMA)


def info(function, file, count):
    results = [c_uint32() for _ in range(count)]
    call(function, file, len(file), *map(byref, results))
    return tuple(each.value for each in results)


def assert_refused(code, cause, action, *arguments):
    with pytest.raises(AclError, match=cause) as refusal:
        action(*arguments)
    assert refusal.value.code == code


@pytest.mark.parametrize("size", [(32, 32), (70, 46), (65, 33), (33, 131)])
@pytest.mark.parametrize("kind", KINDS)
def test_jpeg_in_its_own_subsampling_and_as_nv12(kind, size):
    file, (header_code, own_format), (width, height) = jpeg(kind, *size), KINDS[kind], size
    assert info("acldvppJpegGetImageInfoV2", file, 4) == (width, height, 1 if kind == "grey" else 3, header_code)
    own = decode("Jpeg", file, UNKNOWN, rounding=ROUND_UP)
    assert own.fields()[0] == own_format
    assert_like_pillow(own, file)
    assert own.has_untouched_padding()

    strides = round_up(width, 64), round_up(height, 16)
    even = round_up(width, 2), round_up(height, 2)
    steps = [(1, 1), subsampling(own_format), subsampling(own_format)]
    planes = [*own.planes(), *[np.full(own.planes()[0].shape, 128)] * 2][:3]
    full = [plane.repeat(down, 0).repeat(across, 1) for plane, (across, down) in zip(planes, steps, strict=True)]
    luma, *chroma = (np.pad(plane, ((0, 1), (0, 1)), "edge")[: even[1], : even[0]] for plane in full)
    averaged = [plane.reshape(even[1] // 2, 2, -1, 2).mean((1, 3)) for plane in chroma]
    for code in (NV12, NV21):
        picture = decode("Jpeg", file, code, rounding=ROUND_UP)
        assert picture.fields() == (code, *even, *strides, strides[0] * strides[1] * 3 // 2)
        assert_within(picture.planes(), [luma, *averaged], 0.5)


def test_an_odd_side_is_reported_rounded_down_but_can_be_used_rounded_up():
    file = jpeg("420", 65, 33)
    picture = decode("Jpeg", file, NV12)
    assert picture.fields()[1:5] == (64, 32, 128, 48)
    picture.set(Width=66, Height=34)
    assert_like_pillow(picture, file)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["444", "420", "422"])
def test_exif_orientation_is_applied(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = saved(scene(80, 36, grain=0), "JPEG", subsampling=":".join(kind), quality=95, exif=exif)
    expected = pillow_planes(file)
    assert info("acldvppJpegGetImageInfo", file, 3)[:2] == expected[0].shape[::-1]
    picture = decode("Jpeg", file, UNKNOWN)
    assert_within(picture.planes()[:1], expected[:1], LUMA)
    if kind == "422" and orientation >= 5:
        # Turned, its chroma is resampled on both axes.
        assert np.abs(np.subtract(upsampled(picture, 36, 80), expected, dtype=float)).mean() < 2
    else:
        assert_like_pillow(picture, file)


SAVED_DIFFERENTLY = {
    "optimised tables": lambda: jpeg("420", 70, 46, optimize=True),
    "restart markers": lambda: jpeg("420", 70, 46, restart_marker_blocks=2),
    "16-bit quantisation": lambda: jpeg("420", 70, 46, qtables=[[16] * 63 + [300]]),
    "trailing bytes": lambda: jpeg("420", 70, 46) + bytes(100) + b"a phone's trailer \xff\xd8",
    "stray bytes in the header": lambda: jpeg("420", 70, 46).replace(b"\xff\xdb", b"stray\xff\xdb", 1),
    "a profile and a comment": lambda: jpeg("420", 70, 46, icc_profile=bytes(70000), comment="a"),
}


@pytest.mark.parametrize("variant", SAVED_DIFFERENTLY)
def test_jpeg_files_as_programs_save_them(variant):
    file = SAVED_DIFFERENTLY[variant]()
    assert_like_pillow(decode("Jpeg", file, NV12), file)


def test_damaged_exif_is_ignored():
    file = jpeg("420", 70, 46, exif=b"Exif\0\0MM\0*\xff\xff\xff\xff")
    assert_within(decode("Jpeg", file, NV12).planes(), decode("Jpeg", jpeg("420", 70, 46), NV12).planes(), 0)


REFUSED_JPEG = {
    "progressive": lambda: jpeg("420", 64, 64, progressive=True),
    "CMYK": lambda: saved(scene(64, 64).convert("CMYK"), "JPEG"),
    "RGB": lambda: saved(scene(64, 64), "JPEG", keep_rgb=True),
    "sampling factors": lambda: with_frame(jpeg("420", 64, 64), 64, 64, 0x41),
    "cannot be decoded": lambda: jpeg("420", 64, 64).replace(b"\xff\xc0", b"\xff\xc9", 1),
    "31x64": lambda: jpeg("420", 31, 64),
    "8193x64": lambda: with_frame(jpeg("420", 64, 64), 8193, 64),
    "65535x65535": lambda: with_frame(jpeg("420", 64, 64), 65535, 65535),
    "does not start": lambda: saved(scene(64, 64), "PNG"),
    "damaged": lambda: jpeg("420", 64, 64)[:100],
}


@pytest.mark.parametrize("cause", REFUSED_JPEG)
def test_jpeg_files_that_a_card_refuses(cause):
    file = REFUSED_JPEG[cause]()
    assert_refused(UNSUPPORTED_JPEG, cause, info, "acldvppJpegGetImageInfo", file, 3)
    assert_refused(UNSUPPORTED_JPEG, cause, predicted_size, "Jpeg", file, NV12)
    assert_refused(TASK_FAILED, cause, decode_into, "Jpeg", file, Picture(NV12, 64, 64))


@pytest.mark.parametrize(("codec", "code"), [("Jpeg", NV12), ("Png", RGB)])
def test_a_damaged_file_fails_the_synchronise_and_writes_nothing(codec, code):
    file = saved(scene(64, 48), codec.upper())
    output = Picture(code, 0, 0, Size=predicted_size(codec, file, code))
    before = output.buffer.read()
    cut = [file[: len(file) * share // 10] for share in (6, 8, 9)]
    for damaged in [*cut, cut[0] + file[-2:]]:
        assert_refused(TASK_FAILED, "damaged", decode_into, codec, damaged, output)
    assert (output.buffer.read() == before).all()

    random = np.random.default_rng(0)
    for _ in range(150):
        mutant = np.frombuffer(file, np.uint8).copy()
        mutant[random.integers(0, 900, 2)] = random.integers(0, 256, 2)
        output.set(Size=output.buffer.size)
        try:
            decode_into(codec, mutant.tobytes(), output)
        except AclError as error:
            assert error.code == TASK_FAILED, error


def test_formats_that_a_file_cannot_be_decoded_to():
    file = jpeg("420", 64, 64)
    assert_refused(INVALID_PARAM, "not PIXEL_FORMAT_RGB_888", decode_into, "Jpeg", file, Picture(RGB, 64, 64))
    assert_refused(INVALID_PARAM, "cannot be decoded to", predicted_size, "Jpeg", file, NV24)
    assert_refused(TASK_FAILED, "cannot be decoded to", decode_into, "Jpeg", file, Picture(GREY, 64, 64))
    assert_refused(INVALID_PARAM, "RGB_888 or RGBA_8888", predicted_size, "Png", saved(scene(64, 64), "PNG"), NV12)


def test_declared_strides_are_used_only_where_they_are_aligned_and_fit():
    file = jpeg("420", 300, 200)
    for declared, size, chosen in [(384, 119808, 384), (384, 99840, 320), (336, 119808, 320), (256, 119808, 320)]:
        picture = decode_into("Jpeg", file, Picture(NV12, 300, 200, WidthStride=declared, HeightStride=208, Size=size))
        assert picture.fields()[3:] == (chosen, 208, chosen * 312)
        assert_like_pillow(picture, file)
    # Strides that the decoder wrote are not a request.
    assert decode_into("Jpeg", jpeg("420", 64, 64), picture).fields()[3:5] == (64, 64)
    assert_refused(TASK_FAILED, "takes 99840", decode_into, "Jpeg", file, Picture(NV12, 0, 0, Size=99839))


def png_of(width, height, depth, colour_type, interlaced, rows):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, interlaced)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b"")


def png(kind):
    image = scene(131, 37)
    pixels = np.asarray(image)
    if kind == "interlaced":
        passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
        rows = [row for top, left, down, across in passes for row in pixels[top::down, left::across]]
        return png_of(*image.size, 8, 2, 1, rows)
    if kind == "16-bit":
        return png_of(*image.size, 16, 2, 0, pixels.astype(np.uint16) * 257)
    if kind == "transparent palette":
        return saved(image.convert("P"), "PNG", transparency=bytes(range(200)))
    image.putalpha(image.getchannel("G"))
    return saved(image.convert(kind) if "A" in kind else image.convert("RGB").convert(kind), "PNG")


@pytest.mark.parametrize(
    ("kind", "components"),
    {
        "RGB": 3,
        "RGBA": 4,
        "L": 1,
        "LA": 2,
        "1": 1,
        "P": 3,
        "transparent palette": 4,
        "16-bit": 3,
        "interlaced": 3,
    }.items(),
)
def test_png_is_exact(kind, components):
    file = png(kind)
    expected = [np.asarray(band) for band in Image.open(io.BytesIO(file)).convert("RGBA").split()]
    assert info("acldvppPngGetImageInfo", file, 3) == (131, 37, components)
    for asked, code in [(RGB, RGB), (UNKNOWN, RGB if components % 2 else RGBA)]:
        picture, count = decode("Png", file, asked), 3 if code == RGB else 4
        assert picture.fields() == (code, 131, 37, 256 * count, 48, 256 * count * 48)
        assert_within(picture.planes(), expected[:count], 0)
        assert picture.has_untouched_padding()


@pytest.mark.parametrize("size", [(31, 40), (4097, 40), (2**31 - 1, 2**31 - 1)])
def test_a_png_outside_the_limits_is_refused_from_its_header(size):
    assert_refused(INVALID_PARAM, "the PNG file", info, "acldvppPngGetImageInfo", png_of(*size, 8, 2, 0, []), 3)


def encode(picture, level, capacity=None):
    config, size = pointer("acldvppCreateJpegeConfig"), c_uint32()
    call("acldvppSetJpegeConfigLevel", config, level)
    call("acldvppJpegPredictEncSize", picture.desc, config, byref(size))
    size.value = capacity or size.value
    file = Buffer(bytes(size.value))
    run("JpegEncode", picture, file.address, byref(size), config)
    return file.read()[: size.value].tobytes()


@pytest.mark.parametrize("size", [(70, 46), (33, 35)])
@pytest.mark.parametrize("code", [NV12, NV21, 7, 8, 9, 10])
def test_encoding_is_as_faithful_and_as_small_as_pillows(code, size):
    (across, down), (width, height) = subsampling(code), size
    image = scene(round_up(width, 2), round_up(height, 2)).convert("YCbCr")
    luma, *chroma = image.split()
    picture = Picture(code, *image.size, HeightStride=round_up(height, 16))
    picture.fill([np.asarray(luma), *(np.asarray(band.reduce((across, down))) for band in chroma)])
    picture.set(Width=width, Height=height)
    image = image.crop((0, 0, width, height))

    def error(file):
        return np.abs(
            np.subtract(pillow_planes(file), [np.asarray(band) for band in image.split()], dtype=float)
        ).mean()

    for level in (10, 75, 100):
        ours, theirs = encode(picture, level), saved(image, "JPEG", quality=level, subsampling=down)
        assert info("acldvppJpegGetImageInfoV2", ours, 4) == (width, height, 3, down)
        assert Image.open(io.BytesIO(ours)).quantization == Image.open(io.BytesIO(theirs)).quantization
        assert error(ours) <= error(theirs) * 1.15
        assert len(ours) <= len(theirs) * 1.1


def test_the_decoders_output_can_be_encoded():
    picture = decode("Jpeg", jpeg("420", 65, 33), NV12)
    assert_within(pillow_planes(encode(picture, 100))[:1], picture.planes()[:1], 2)


def test_the_predicted_size_holds_the_worst_noise_and_less_is_refused():
    picture = Picture(7, 128, 96, HeightStride=96).with_noise()
    picture.fill([plane // 128 * 255 for plane in picture.planes()])
    file = encode(picture, 100)
    assert_within(pillow_planes(file)[:1], picture.planes()[:1], 2)
    assert encode(picture, 100, len(file)) == file
    assert_refused(TASK_FAILED, f"takes {len(file)} bytes", encode, picture, 100, len(file) - 1)


@pytest.mark.parametrize(
    ("cause", "code", "width", "strides", "level"),
    [
        ("takes NV12", RGB, 64, (192, 40), 90),
        ("multiple of 16", NV12, 40, (40, 40), 90),
        ("must be 40 or 48", NV12, 64, (64, 44), 90),
        ("32x32", NV12, 30, (32, 40), 90),
        ("above 100", NV12, 64, (64, 40), 101),
        ("no level 0", NV12, 64, (64, 40), 0),
    ],
)
def test_what_the_encoder_refuses(cause, code, width, strides, level):
    picture = Picture(code, width, 40, WidthStride=strides[0], HeightStride=strides[1])
    assert_refused(INVALID_PARAM, cause, encode, picture, level)
