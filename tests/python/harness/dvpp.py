"""A client of the DVPP calls, with its own account of each pixel format's layout."""

import functools
import io
import weakref
from collections.abc import Sequence
from ctypes import byref, c_uint32, c_void_p
from typing import Any

import numpy as np
from PIL import Image

from .client import DEVICE_TO_HOST, HOST_TO_DEVICE, call, pointer, returning

GREY, NV12, NV21, NV16, NV24, YUYV, YUV444, RGB, BGR, RGBA, UNKNOWN = 0, 1, 2, 3, 5, 7, 11, 12, 13, 16, 10000
# The order of the chroma pair, and the pixels for each pair across and down.
SEMI_PLANAR = {
    first + index: (order, steps)
    for first, steps in {1: (2, 2), 3: (2, 1), 5: (1, 1), 1000: (1, 2)}.items()
    for index, order in enumerate(["UV", "VU"])
}
PACKED_ORDERS = ["YUYV", "UYVY", "YVYU", "VYUY", "YUV", "RGB", "BGR", "ARGB", "ABGR", "RGBA", "BGRA"]
PACKED = {GREY: "Y"} | dict(enumerate(PACKED_ORDERS, start=YUYV))
FORMATS = sorted(SEMI_PLANAR | PACKED)
UNTOUCHED = 0xA5
FIELDS = ("Format", "Width", "Height", "WidthStride", "HeightStride", "Size")

Planes = list[np.ndarray]


def round_up(value: int, step: int) -> int:
    return -(-value // step) * step


def subsampling(code: int) -> tuple[int, int]:
    if code in SEMI_PLANAR:
        return SEMI_PLANAR[code][1]
    return (2, 1) if PACKED[code].count("Y") == 2 else (1, 1)


def pixel_bytes(code: int) -> int:
    return len(PACKED[code]) // subsampling(code)[0] if code in PACKED else 1


def picture_bytes(code: int, width_stride: int, height_stride: int) -> int:
    across, down = subsampling(code)
    first = width_stride * height_stride
    return first if code in PACKED else first + 2 * first // (across * down)


class Buffer:
    def __init__(self, contents: bytes) -> None:
        self.address, self.size = c_void_p(), len(contents)
        call("acldvppMalloc", byref(self.address), self.size)
        weakref.finalize(self, call, "acldvppFree", self.address)
        self.write(contents)

    def write(self, contents: bytes) -> None:
        call("aclrtMemcpy", self.address, self.size, contents, len(contents), HOST_TO_DEVICE)

    def read(self) -> np.ndarray:
        contents = np.empty(self.size, np.uint8)
        call("aclrtMemcpy", contents.ctypes.data, self.size, self.address, self.size, DEVICE_TO_HOST)
        return contents


class Picture:
    """A descriptor, and a buffer filled with UNTOUCHED. By default the strides leave some padding."""

    def __init__(self, code: int, width: int, height: int, desc: c_void_p | None = None, **fields: int) -> None:
        self.desc = desc or pointer("acldvppCreatePicDesc")
        if width:
            fields.setdefault("WidthStride", round_up(width + 1, 16) * pixel_bytes(code))
            fields.setdefault("HeightStride", round_up(height + 1, 2))
            fields.setdefault("Size", picture_bytes(code, fields["WidthStride"], fields["HeightStride"]))
        self.buffer = Buffer(bytes([UNTOUCHED]) * fields["Size"])
        call("acldvppSetPicDescData", self.desc, self.buffer.address)
        self.set(Format=code, Width=width, Height=height, **fields)

    def set(self, **fields: int) -> None:
        for name, value in fields.items():
            call(f"acldvppSetPicDesc{name}", self.desc, value)

    def fields(self) -> tuple[int, ...]:
        """In the order of FIELDS."""
        return tuple(returning(c_uint32, f"acldvppGetPicDesc{name}", self.desc) for name in FIELDS)

    def views(self, contents: np.ndarray) -> Planes:
        """Y, U and V, or R, G, B and A, within the bytes of the buffer."""
        code, width, height, width_stride, height_stride, _ = self.fields()
        across, down = subsampling(code)
        first = contents[: width_stride * height_stride].reshape(height_stride, width_stride)[:height]
        if code in SEMI_PLANAR:
            rest = contents[width_stride * height_stride : picture_bytes(code, width_stride, height_stride)]
            pairs = rest.reshape(height_stride // down, -1)[: -(-height // down), : 2 * -(-width // across)]
            return [first[:, :width], *(pairs[:, SEMI_PLANAR[code][0].index(name) :: 2] for name in "UV")]
        order, rows = PACKED[code], first[:, : width * pixel_bytes(code)]
        return [rows[:, order.index(name) :: len(order) // order.count(name)] for name in "YUVRGBA" if name in order]

    def planes(self) -> Planes:
        return self.views(self.buffer.read())

    def fill(self, planes: Sequence[np.ndarray]) -> "Picture":
        contents = self.buffer.read()
        for view, plane in zip(self.views(contents), planes, strict=True):
            view[:] = plane
        self.buffer.write(contents.tobytes())
        return self

    def with_noise(self, seed: int = 0) -> "Picture":
        random = np.random.default_rng(seed)
        return self.fill([random.integers(0, 256, plane.shape) for plane in self.planes()])

    def has_untouched_padding(self) -> bool:
        contents = self.buffer.read()
        for view in self.views(contents):
            view[:] = UNTOUCHED
        return bool((contents == UNTOUCHED).all())


@functools.cache
def channel(**parameters: int) -> c_void_p:
    desc = pointer("acldvppCreateChannelDesc")
    for name, value in parameters.items():
        call("acldvppSetChannelDescParam", desc, {"matrix": 0, "rounding": 5}[name], 4, byref(c_uint32(value)))
    call("acldvppCreateChannel", desc)
    return desc


def run(operation: str, *arguments: object, **parameters: int) -> None:
    """Queues acldvppOPERATIONAsync on the default stream, and waits for it."""
    plain = (each.desc if isinstance(each, Picture) else each for each in arguments)
    call(f"acldvpp{operation}Async", channel(**parameters), *plain, None)
    call("aclrtSynchronizeStream", None)


def interpolation(code: int) -> c_void_p:
    config = pointer("acldvppCreateResizeConfig")
    call("acldvppSetResizeConfigInterpolation", config, code)
    return config


def predicted_size(codec: str, file: bytes, code: int) -> int:
    size = c_uint32()
    call(f"acldvpp{codec}PredictDecSize", file, len(file), code, byref(size))
    return size.value


def decode_into(codec: str, file: bytes, output: Picture, **parameters: int) -> Picture:
    on_device = Buffer(file)
    run(f"{codec}Decode", on_device.address, len(file), output, **parameters)
    return output


def decode(codec: str, file: bytes, code: int, **parameters: int) -> Picture:
    return decode_into(codec, file, Picture(code, 0, 0, Size=predicted_size(codec, file, code)), **parameters)


def scene(width: int, height: int, grain: int = 12) -> Image.Image:
    """Smooth blotches of colour with some grain, which compress about as a photograph does."""
    random = np.random.default_rng(width * height)
    blotches = Image.fromarray(random.integers(0, 256, (height // 16 + 2, width // 16 + 2, 3), np.uint8))
    smooth = np.asarray(blotches.resize((width, height), Image.Resampling.BICUBIC))
    grainy = smooth + random.integers(-grain, grain + 1, (height, width, 1))
    return Image.fromarray(grainy.clip(0, 255).astype(np.uint8))


def saved(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def assert_within(actual: Sequence[np.ndarray], expected: Sequence[np.ndarray], levels: float) -> None:
    for component, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        assert ours.shape == theirs.shape, f"component {component} is {ours.shape}, not {theirs.shape}"
        worst = np.abs(ours.astype(float) - theirs).max()
        assert worst <= levels, f"component {component} is off by {worst}"
