"""Runs aclnn operators on NumPy views, with each view's strides and offset as they are."""

from contextlib import ExitStack
from ctypes import byref, c_int64, c_uint64, c_void_p

import numpy as np

from .client import DEVICE_TO_HOST, DTYPE_CODES, FORMAT_ND, HOST_TO_DEVICE, call, pointer


def storage_of(view: np.ndarray) -> np.ndarray:
    return view if view.base is None else view.base


def _allocate(cleanup: ExitStack, size: int) -> c_void_p:
    block = c_void_p()
    if size:
        call("aclrtMalloc", byref(block), size, 0)
        cleanup.callback(call, "aclrtFree", block)
    return block


def _describe(view: np.ndarray, block: c_void_p) -> c_void_p:
    storage, array = storage_of(view), c_int64 * view.ndim
    strides = array(*(stride // view.itemsize for stride in view.strides))
    offset = (view.ctypes.data - storage.ctypes.data) // view.itemsize
    layout = (array(*view.shape), view.ndim, DTYPE_CODES[view.dtype], strides, offset, FORMAT_ND)
    return pointer("aclCreateTensor", *layout, byref(c_int64(storage.size)), 1, block)


def run_operator(name: str, *arguments: np.ndarray | np.generic | int) -> None:
    """An array is a tensor, and a NumPy scalar is an aclScalar. Each array's whole storage is copied there and back."""
    storages = {id(storage_of(each)): storage_of(each) for each in arguments if isinstance(each, np.ndarray)}
    with ExitStack() as cleanup:
        blocks = {key: _allocate(cleanup, storage.nbytes) for key, storage in storages.items()}
        copies = [(blocks[key], each.ctypes.data, each.nbytes) for key, each in storages.items() if each.size]
        for block, host, size in copies:
            call("aclrtMemcpy", block, size, host, size, HOST_TO_DEVICE)

        def encode(argument: np.ndarray | np.generic | int) -> c_void_p | int:
            if isinstance(argument, np.ndarray):
                handle = _describe(argument, blocks[id(storage_of(argument))])
                cleanup.callback(call, "aclDestroyTensor", handle)
            elif isinstance(argument, np.generic):
                handle = pointer("aclCreateScalar", argument.tobytes(), DTYPE_CODES[argument.dtype])
                cleanup.callback(call, "aclDestroyScalar", handle)
            else:
                return argument
            return handle

        needed, executor = c_uint64(), c_void_p()
        call(f"{name}GetWorkspaceSize", *map(encode, arguments), byref(needed), byref(executor))
        call(name, _allocate(cleanup, needed.value), needed, executor, None)
        call("aclrtSynchronizeStream", None)
        for block, host, size in copies:
            call("aclrtMemcpy", host, size, block, size, DEVICE_TO_HOST)
