"""AIPP in NumPy, stage by stage, and ways to configure and run it. Settings are dicts with the file's keys."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import c_float, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from .client import Model, _add_buffer, _dataset, _download, _upload, call, pointer, size

Settings = Mapping[str, Any]
FORMATS = {"YUV420SP_U8": 1, "XRGB8888_U8": 2, "RGB888_U8": 3, "YUV400_U8": 4}
BITS_PER_PIXEL = {"YUV420SP_U8": 12, "XRGB8888_U8": 32, "RGB888_U8": 24, "YUV400_U8": 8}
YUV_TO_BGR = [[298, 516, 0], [298, -100, -208], [298, 0, 409]]
RGB_TO_YUV = [[66, 129, 25], [-38, -74, 112], [112, -94, -18]]


def config_flag(path: Path, *blocks: Settings) -> str:
    """Writes a configuration, static unless a block says otherwise, and returns the flag that names it."""
    lines = []
    for block in blocks:
        fields = {"aipp_mode": "static", **block}
        words = {key: str(value).lower() if isinstance(value, bool) else value for key, value in fields.items()}
        lines += ["aipp_op {", *(f"  {key}: {word}" for key, word in words.items()), "}"]
    path.write_text("\n".join(lines) + "\n")
    return f"--insert_op_conf={path}"


def random_images(settings: Settings, batch: int = 1) -> np.ndarray:
    pixels = settings["src_image_size_w"] * settings["src_image_size_h"]
    shape = (batch, pixels * BITS_PER_PIXEL[settings["input_format"]] // 8)
    return np.random.default_rng(shape).integers(0, 256, shape, dtype=np.uint8)


def _series(settings: Settings, prefix: str, defaults: Sequence[float]) -> np.ndarray:
    return np.array([settings.get(f"{prefix}{index}", default) for index, default in enumerate(defaults)])


def _unpacked(image: np.ndarray, settings: Settings) -> np.ndarray:
    width, height, kind = settings["src_image_size_w"], settings["src_image_size_h"], settings["input_format"]
    swap = slice(None, None, -1 if settings.get("rbuv_swap_switch") else 1)
    if kind == "YUV420SP_U8":
        luma = image[: width * height].reshape(height, width, 1)
        chroma = image[width * height :].reshape(height // 2, width // 2, 2).repeat(2, 0).repeat(2, 1)
        return np.concatenate([luma, chroma[..., swap]], axis=2)
    pixels = image.reshape(height, width, -1)
    if kind == "XRGB8888_U8":
        pixels = pixels[..., 1:] if settings.get("ax_swap_switch") else pixels[..., :3]
    return pixels[..., swap]


def _matrix(settings: Settings) -> np.ndarray:
    defaults = YUV_TO_BGR if settings["input_format"] == "YUV420SP_U8" else RGB_TO_YUV
    return np.array([_series(settings, f"matrix_r{row}c", defaults[row]) for row in range(3)])


def _sides(settings: Settings, order: str) -> list[int]:
    return [settings.get(f"{side}_padding_size", 0) for side in order.split()]


def _window(settings: Settings) -> list[int]:
    return [settings.get(key, 0) for key in ("load_start_pos_w", "load_start_pos_h", "crop_size_w", "crop_size_h")]


def reference(image: np.ndarray, settings: Settings, normalise: bool = True) -> np.ndarray:
    """One image's bytes as float32 planes."""
    pixels = _unpacked(image, settings).astype(np.int64)
    if settings.get("crop"):
        left, top, width, height = _window(settings)
        pixels = pixels[top : top + height, left : left + width]
    if settings.get("csc_switch"):
        if settings["input_format"] == "YUV420SP_U8":
            pixels = (pixels - _series(settings, "input_bias_", [16, 128, 128])) @ _matrix(settings).T >> 8
        else:
            pixels = (pixels @ _matrix(settings).T >> 8) + _series(settings, "output_bias_", [16, 128, 128])
        pixels = pixels.clip(0, 255)
    values = pixels.astype(np.float64)
    if normalise:
        count = values.shape[2]
        values -= _series(settings, "mean_chn_", [0] * count) + _series(settings, "min_chn_", [0] * count)
        values *= _series(settings, "var_reci_chn_", [1] * count)
    if settings.get("padding"):
        borders = [_sides(settings, "top bottom"), _sides(settings, "left right"), [0, 0]]
        values = np.pad(values, np.array(borders), constant_values=settings.get("padding_value", 0))
    return values.transpose(2, 0, 1).astype(np.float32)


@contextmanager
def parameters(*images: Settings) -> Iterator[c_void_p]:
    """An aclmdlAIPP for a batch. What the batch shares is read from the first image's settings."""
    made, first = pointer("aclmdlCreateAIPP", len(images)), images[0]
    try:
        call("aclmdlSetAIPPInputFormat", made, FORMATS[first["input_format"]])
        call("aclmdlSetAIPPSrcImageSize", made, first["src_image_size_w"], first["src_image_size_h"])
        call("aclmdlSetAIPPRbuvSwapSwitch", made, first.get("rbuv_swap_switch", 0))
        call("aclmdlSetAIPPAxSwapSwitch", made, first.get("ax_swap_switch", 0))
        biases = [_series(first, prefix, [16, 128, 128]) for prefix in ("output_bias_", "input_bias_")]
        numbers = np.concatenate([_matrix(first).ravel(), *biases]).tolist()
        call("aclmdlSetAIPPCscParams", made, first.get("csc_switch", 0), *numbers)
        for index, each in enumerate(images):
            call("aclmdlSetAIPPCropParams", made, each.get("crop", 0), *_window(each), index)
            sides = _sides(each, "top bottom left right")
            call("aclmdlSetAIPPPaddingParams", made, each.get("padding", 0), *sides, index)
            call("aclmdlSetAIPPDtcPixelMean", made, *_series(each, "mean_chn_", [0] * 4).tolist(), index)
            call("aclmdlSetAIPPDtcPixelMin", made, *map(c_float, _series(each, "min_chn_", [0] * 4)), index)
            call("aclmdlSetAIPPPixelVarReci", made, *map(c_float, _series(each, "var_reci_chn_", [1] * 4)), index)
        yield made
    finally:
        call("aclmdlDestroyAIPP", made)


class Datasets(ExitStack):
    """Buffers that just hold these arrays, and others of the described sizes for the remaining inputs."""

    def __init__(self, model: Model, *arrays: np.ndarray) -> None:
        super().__init__()
        self.model, self.inputs, self.outputs = model, _dataset(self), _dataset(self)
        for index in range(model.count("Input")):
            described = size("aclmdlGetInputSizeByIndex", model.desc, index)
            array = arrays[index] if index < len(arrays) else np.zeros(described or 1024, np.uint8)
            _upload(_add_buffer(self, self.inputs, array.nbytes), array)
        sizes = [size("aclmdlGetOutputSizeByIndex", model.desc, index) for index in range(model.count("Output"))]
        self.results = [_add_buffer(self, self.outputs, each) for each in sizes]

    def set(self, function: str, index: int, *arguments: object) -> None:
        """Calls a setter that takes the model, the input dataset and an index."""
        call(function, self.model.id, self.inputs, index, *arguments)

    def set_aipp(self, index: int, *images: Settings) -> None:
        with parameters(*images) as made:
            self.set("aclmdlSetAIPPByInputIndex", index, made)

    def execute(self) -> None:
        call("aclmdlExecute", self.model.id, self.inputs, self.outputs)

    def execute_async(self) -> None:
        call("aclmdlExecuteAsync", self.model.id, self.inputs, self.outputs, None)
        call("aclrtSynchronizeStream", None)

    def result(self, shape: Sequence[int], index: int = 0) -> np.ndarray:
        return _download(self.results[index], self.model.dtype("Output", index), shape)
