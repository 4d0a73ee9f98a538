"""A small ctypes client of libascendcl.so."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from .toolkit import TOOLKIT

HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2
FORMAT_ND = 2
DTYPES: dict[int, np.dtype] = {
    0: np.dtype(np.float32),
    1: np.dtype(np.float16),
    2: np.dtype(np.int8),
    3: np.dtype(np.int32),
    4: np.dtype(np.uint8),
    6: np.dtype(np.int16),
    7: np.dtype(np.uint16),
    8: np.dtype(np.uint32),
    9: np.dtype(np.int64),
    10: np.dtype(np.uint64),
    11: np.dtype(np.float64),
    12: np.dtype(np.bool_),
    27: np.dtype(ml_dtypes.bfloat16),
}
DTYPE_CODES = {dtype: code for code, dtype in DTYPES.items()}


class IODims(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char * 128), ("count", c_size_t), ("dims", c_int64 * 128))


class AclError(Exception):
    def __init__(self, function: str, code: int, message: str) -> None:
        super().__init__(f"{function} returned {code}: {message}")
        self.code = code


@functools.cache
def library() -> ctypes.CDLL:
    """The library, initialised once for the process, with device 0 set on the calling thread."""
    loaded = ctypes.CDLL(str(TOOLKIT / "lib64/libascendcl.so"))
    if loaded.aclInit(None) or loaded.aclrtSetDevice(0):
        raise RuntimeError("the runtime did not start")
    return loaded


def returning(result: Any, function: str, *arguments: object) -> Any:
    """Plain integers are passed as 64 bits, which suits size_t, and narrower parameters too."""
    entry = library()[function]
    entry.restype = result
    return entry(*(c_int64(each) if isinstance(each, int) else each for each in arguments))


def call(function: str, *arguments: object) -> None:
    """Calls a function that returns an aclError, and raises unless it succeeds."""
    if code := returning(ctypes.c_int, function, *arguments):
        raise AclError(function, code, (returning(c_char_p, "aclGetRecentErrMsg") or b"").decode())


def pointer(function: str, *arguments: object) -> c_void_p:
    return c_void_p(returning(c_void_p, function, *arguments))


def size(function: str, *arguments: object) -> int:
    return int(returning(c_size_t, function, *arguments))


class Model:
    """A loaded model, to be used in a `with` block. A `side` is "Input" or "Output"."""

    def __init__(self, om: Path) -> None:
        self.id = c_uint32()
        call("aclmdlLoadFromFile", bytes(om), byref(self.id))
        self.desc = pointer("aclmdlCreateDesc")
        call("aclmdlGetDesc", self.desc, self.id)

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *_: object) -> None:
        call("aclmdlDestroyDesc", self.desc)
        call("aclmdlUnload", self.id)

    def count(self, side: str) -> int:
        return size(f"aclmdlGetNum{side}s", self.desc)

    def names(self, side: str) -> list[str]:
        function = f"aclmdlGet{side}NameByIndex"
        return [returning(c_char_p, function, self.desc, index).decode() for index in range(self.count(side))]

    def dtype(self, side: str, index: int) -> np.dtype:
        return DTYPES[returning(ctypes.c_int, f"aclmdlGet{side}DataType", self.desc, index)]

    def dims(self, side: str, index: int) -> list[int]:
        found = IODims()
        call(f"aclmdlGet{side}Dims", self.desc, index, byref(found))
        return list(found.dims[: found.count])

    def run(
        self,
        *inputs: np.ndarray | np.generic,
        batch: int | None = None,
        drive: Callable[[Callable[[], None]], object] = lambda execute: execute(),
    ) -> list[np.ndarray]:
        """Runs a static or range model, or a gear model at a batch size. `drive` may repeat or time the call."""
        with ExitStack() as cleanup:
            given, results = (_dataset(cleanup) for _ in range(2))
            for index, array in enumerate(inputs):
                _upload(_add_buffer(cleanup, given, array.nbytes), array)
                if batch is None:
                    _describe(given, index, array)
            if batch is not None:
                _add_buffer(cleanup, given, size("aclmdlGetInputSizeByIndex", self.desc, len(inputs)))
                call("aclmdlSetDynamicBatchSize", self.id, given, len(inputs), batch)
            # An output of size 0 has a null address, which asks the runtime to allocate it.
            sizes = [size("aclmdlGetOutputSizeByIndex", self.desc, index) for index in range(self.count("Output"))]
            buffers = [_add_buffer(cleanup, results, each) for each in sizes]
            drive(lambda: call("aclmdlExecute", self.id, given, results))
            shapes = [self._result_dims(results, index, batch is not None) for index in range(len(buffers))]
            return [_download(buffers[index], self.dtype("Output", index), dims) for index, dims in enumerate(shapes)]

    def _result_dims(self, results: c_void_p, index: int, geared: bool) -> list[int]:
        desc = pointer("aclmdlGetDatasetTensorDesc", results, index)
        if geared or not desc:
            return self.dims("CurOutput" if geared else "Output", index)
        dims = [c_int64() for _ in range(size("aclGetTensorDescNumDims", desc))]
        for axis, dim in enumerate(dims):
            call("aclGetTensorDescDimV2", desc, axis, byref(dim))
        return [dim.value for dim in dims]


def _dataset(cleanup: ExitStack) -> c_void_p:
    dataset = pointer("aclmdlCreateDataset")
    cleanup.callback(call, "aclmdlDestroyDataset", dataset)
    return dataset


def _add_buffer(cleanup: ExitStack, dataset: c_void_p, byte_count: int) -> c_void_p:
    address = c_void_p()
    if byte_count:
        call("aclrtMalloc", byref(address), byte_count, 0)
    buffer = pointer("aclCreateDataBuffer", address, byte_count)
    cleanup.callback(_release, buffer)
    call("aclmdlAddDatasetBuffer", dataset, buffer)
    return buffer


def _release(buffer: c_void_p) -> None:
    if address := pointer("aclGetDataBufferAddr", buffer):
        call("aclrtFree", address)
    call("aclDestroyDataBuffer", buffer)


def _describe(dataset: c_void_p, index: int, array: np.ndarray | np.generic) -> None:
    dims = (c_int64 * array.ndim)(*array.shape)
    desc = pointer("aclCreateTensorDesc", DTYPE_CODES[array.dtype], array.ndim, dims, FORMAT_ND)
    call("aclmdlSetDatasetTensorDesc", dataset, desc, index)
    returning(None, "aclDestroyTensorDesc", desc)


def _upload(buffer: c_void_p, array: np.ndarray | np.generic) -> None:
    if array.nbytes:
        address = pointer("aclGetDataBufferAddr", buffer)
        call("aclrtMemcpy", address, array.nbytes, array.tobytes(), array.nbytes, HOST_TO_DEVICE)


def _download(buffer: c_void_p, dtype: np.dtype, dims: Sequence[int]) -> np.ndarray:
    array = np.empty(dims, dtype)
    if array.nbytes:
        address = pointer("aclGetDataBufferAddr", buffer)
        call("aclrtMemcpy", array.ctypes.data, array.nbytes, address, array.nbytes, DEVICE_TO_HOST)
    return array
