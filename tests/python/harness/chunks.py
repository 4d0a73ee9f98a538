"""Chunks and decoders, through softacl/chunk.h."""

import ctypes
from collections.abc import Mapping, Sequence
from ctypes import byref, c_char_p, c_size_t, c_void_p
from pathlib import Path

import numpy as np

from .client import DEVICE_TO_HOST, call

ALL_RESIDENT = 1
BATCH_SIZE, POSITION, CONTEXT_LENGTH, VOCABULARY_SIZE = range(4)


class Variant(ctypes.Structure):
    _fields_ = (("batch_size", c_size_t), ("path", c_char_p))


class Buffer(ctypes.Structure):
    _fields_ = (("address", c_void_p), ("allocated", c_size_t), ("used", c_size_t))


def download(address: int, count: int) -> np.ndarray:
    floats = np.empty(count, np.float32)
    call("aclrtMemcpy", floats.ctypes.data, floats.nbytes, address, floats.nbytes, DEVICE_TO_HOST)
    return floats


class Chunk:
    """To be used in a `with` block. A `side` is "Input" or "Output"."""

    def __init__(self, files: Mapping[int, Path], flags: int = 0) -> None:
        variants = (Variant * len(files))(*(Variant(size, bytes(path)) for size, path in files.items()))
        self.handle = c_void_p()
        call("softaclChunkCreate", variants, len(files), max(files), flags, byref(self.handle))

    def __enter__(self) -> "Chunk":
        return self

    def __exit__(self, *_: object) -> None:
        self.call("Destroy")

    def call(self, verb: str, *arguments: object) -> None:
        call(f"softaclChunk{verb}", self.handle, *arguments)

    def floats(self, side: str, index: int) -> np.ndarray:
        buffer = Buffer()
        self.call(f"Get{side}", index, byref(buffer))
        return download(buffer.address, buffer.used // 4)


class Decoder:
    """To be used in a `with` block."""

    def __init__(self, chunks: Sequence[Chunk], window: int = 0) -> None:
        handles = (c_void_p * len(chunks))(*(chunk.handle for chunk in chunks))
        config = (c_size_t * 2)(2 * ctypes.sizeof(c_size_t), window)
        self.handle = c_void_p()
        call("softaclDecoderCreate", handles, len(chunks), config, byref(self.handle))

    def __enter__(self) -> "Decoder":
        return self

    def __exit__(self, *_: object) -> None:
        self.call("Destroy")

    def call(self, verb: str, *arguments: object) -> None:
        call(f"softaclDecoder{verb}", self.handle, *arguments)

    def attribute(self, which: int) -> int:
        value = c_size_t()
        self.call("GetAttr", which, byref(value))
        return value.value

    def logits(self) -> np.ndarray:
        logits = np.empty(self.attribute(VOCABULARY_SIZE), np.float32)
        self.call("GetLogits", logits.ctypes.data, logits.size)
        return logits

    def take(self, tokens: Sequence[int], verb: str = "Feed") -> np.ndarray:
        self.call(verb, np.asarray(tokens, np.int32).tobytes(), len(tokens))
        return self.logits()
