//! Lists of arguments for a kernel: at most 128 parameters and 64 KiB.
//!
//! Header: acl/acl_rt.h

use super::binary::aclrtFuncHandle;
use crate::args::bytes_at;
use crate::prelude::*;
use runtime::kernel::arguments::{self, MAX_BYTES, list};
use runtime::kernel::binary::FUNCTIONS;

pub type aclrtArgsHandle = *mut c_void;
pub type aclrtParamHandle = *mut c_void;

/// A thread has one such list, which its next call of this function empties and returns again.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtKernelArgsInit(funcHandle: aclrtFuncHandle, argsHandle: Out<aclrtArgsHandle>) -> aclError {
    boundary("aclrtKernelArgsInit", || {
        argsHandle.set("argsHandle", || {
            Ok(arguments::begin_own(FUNCTIONS.get(funcHandle)?.new_list(MAX_BYTES)) as aclrtArgsHandle)
        })
    })
}

/// The size of the memory to give `aclrtKernelArgsInitByUserMem` as the handle.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtKernelArgsGetHandleMemSize(funcHandle: aclrtFuncHandle, memSize: Out<usize>) -> aclError {
    boundary("aclrtKernelArgsGetHandleMemSize", || {
        memSize.set("memSize", || FUNCTIONS.get(funcHandle).map(|_| size_of::<usize>()))
    })
}

/// The size of the memory that a list needs for values and buffers of `userArgsSize` bytes in all.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtKernelArgsGetMemSize(
    funcHandle: aclrtFuncHandle,
    userArgsSize: usize,
    actualArgsSize: Out<usize>,
) -> aclError {
    boundary("aclrtKernelArgsGetMemSize", || {
        FUNCTIONS.get(funcHandle)?;
        actualArgsSize.set("actualArgsSize", || arguments::room_for(userArgsSize))
    })
}

/// A list that is independent of the thread's. The address of the memory in `argsHandle` names it.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtKernelArgsInitByUserMem(
    funcHandle: aclrtFuncHandle,
    argsHandle: aclrtArgsHandle,
    userHostMem: *mut c_void,
    actualArgsSize: usize,
) -> aclError {
    boundary("aclrtKernelArgsInitByUserMem", || {
        address_of(userHostMem, "userHostMem")?;
        arguments::begin_at(address_of(argsHandle, "argsHandle")?, FUNCTIONS.get(funcHandle)?.new_list(actualArgsSize));
        Ok(())
    })
}

/// Copies the value to the next multiple of 8 bytes; for an AI CPU kernel, to the next byte.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtKernelArgsAppend(
    argsHandle: aclrtArgsHandle,
    param: Out<c_void>,
    paramSize: usize,
    paramHandle: Out<aclrtParamHandle>,
) -> aclError {
    boundary("aclrtKernelArgsAppend", || {
        require!(paramSize > 0, ACL_ERROR_INVALID_PARAM, "paramSize must not be 0");
        let (list, param) = (list(argsHandle as usize)?, param.as_input().cast());
        let value = bytes_at(&param, paramSize, "param")?;
        paramHandle.set("paramHandle", || Ok(list.lock().append(value)? as aclrtParamHandle))
    })
}

/// Adds a pointer that a launch aims at the device's copy of the placeholder's buffer.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtKernelArgsAppendPlaceHolder(
    argsHandle: aclrtArgsHandle,
    paramHandle: Out<aclrtParamHandle>,
) -> aclError {
    boundary("aclrtKernelArgsAppendPlaceHolder", || {
        paramHandle
            .set("paramHandle", || Ok(list(argsHandle as usize)?.lock().append_placeholder()? as aclrtParamHandle))
    })
}

/// Host memory that lasts as long as the list. No parameter can be appended afterwards.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtKernelArgsGetPlaceHolderBuffer(
    argsHandle: aclrtArgsHandle,
    paramHandle: aclrtParamHandle,
    dataSize: usize,
    bufferAddr: Out<*mut c_void>,
) -> aclError {
    boundary("aclrtKernelArgsGetPlaceHolderBuffer", || {
        require!(dataSize > 0, ACL_ERROR_INVALID_PARAM, "dataSize must not be 0");
        let (list, parameter) = (list(argsHandle as usize)?, address_of(paramHandle, "paramHandle")?);
        bufferAddr.set("bufferAddr", || Ok(list.lock().area(parameter, dataSize)?.cast()))
    })
}

/// Overwrites a value with one of the same size. The list must be finalised again.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtKernelArgsParaUpdate(
    argsHandle: aclrtArgsHandle,
    paramHandle: aclrtParamHandle,
    param: Out<c_void>,
    paramSize: usize,
) -> aclError {
    boundary("aclrtKernelArgsParaUpdate", || {
        let (list, parameter) = (list(argsHandle as usize)?, address_of(paramHandle, "paramHandle")?);
        list.lock().update(parameter, bytes_at(&param.as_input().cast(), paramSize, "param")?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtKernelArgsFinalize(argsHandle: aclrtArgsHandle) -> aclError {
    boundary("aclrtKernelArgsFinalize", || list(argsHandle as usize).map(|list| list.lock().finalize()))
}
