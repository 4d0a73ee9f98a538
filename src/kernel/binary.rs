//! Binaries and their functions. A binary is a shared library for the host, written against softacl/kernel.h.
//!
//! Header: acl/acl_rt.h
//!
//! ```c
//! #define ACL_RT_BINARY_LOAD_OPT_LAZY_MAGIC ACL_RT_BINARY_LOAD_OPT_MAGIC
//! ```

use super::descriptions::open_binary;
use crate::args::bytes_at;
use crate::prelude::*;
use crate::rt::exception::{EXCEPTIONS, aclrtExceptionInfo, with_info};
use runtime::context;
use runtime::exception::{CALLBACKS, Exception, KernelFault, Slot};
use runtime::kernel::binary::{BINARIES, Binary, FUNCTIONS, Options};
use runtime::kernel::call::Engine;
use runtime::table::Table;
use sys::file::map_file;

pub const ACL_RT_BINARY_MAGIC_ELF_AICORE: u32 = 0x43554245;
pub const ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE: u32 = 0x41415246;
pub const ACL_RT_BINARY_MAGIC_ELF_CUBE_CORE: u32 = 0x41494343;

pub type aclrtBinary = *mut c_void;
pub type aclrtBinHandle = *mut c_void;
pub type aclrtFuncHandle = *mut c_void;
pub type aclrtOpExceptionCallback =
    Option<extern "C" fn(exceptionInfo: *mut aclrtExceptionInfo, userData: *mut c_void)>;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtBinaryLoadOptionType {
    ACL_RT_BINARY_LOAD_OPT_LAZY_LOAD = 1,
    ACL_RT_BINARY_LOAD_OPT_MAGIC = 2,
    ACL_RT_BINARY_LOAD_OPT_CPU_KERNEL_MODE = 3,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub union aclrtBinaryLoadOptionValue {
    pub isLazyLoad: u32,
    pub magic: u32,
    pub cpuKernelMode: i32,
    pub rsv: [u32; 4],
}

#[repr(C)]
pub struct aclrtBinaryLoadOption {
    pub r#type: Enum<aclrtBinaryLoadOptionType>,
    pub value: aclrtBinaryLoadOptionValue,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct aclrtBinaryLoadOptions {
    pub options: Out<aclrtBinaryLoadOption>,
    pub numOpt: usize,
}

static IMAGES: Table<Vec<u8>> = Table::new("binary", ACL_ERROR_RT_INVALID_HANDLE);

fn read_options(given: In<aclrtBinaryLoadOptions>) -> Result<Options> {
    use aclrtBinaryLoadOptionType::*;
    let mut options = Options::default();
    let Ok(list) = given.read("options") else { return Ok(options) };
    for option in list.options.as_input().slice(list.numOpt, "options->options")? {
        // SAFETY: every option's value starts with four bytes that the caller has set.
        let value = unsafe { option.value.magic };
        match (option.r#type.get_or("an option's type", ACL_ERROR_RT_PARAM_INVALID)?, value) {
            (ACL_RT_BINARY_LOAD_OPT_LAZY_LOAD, 0..=1) => options.is_lazy = value == 1,
            (ACL_RT_BINARY_LOAD_OPT_MAGIC, ACL_RT_BINARY_MAGIC_ELF_AICORE) => {}
            (ACL_RT_BINARY_LOAD_OPT_MAGIC, ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE) => {
                options.engine = Some(Engine::Vector)
            }
            (ACL_RT_BINARY_LOAD_OPT_MAGIC, ACL_RT_BINARY_MAGIC_ELF_CUBE_CORE) => options.engine = Some(Engine::Cube),
            (ACL_RT_BINARY_LOAD_OPT_CPU_KERNEL_MODE, 0..=2) => options.engine = Some(Engine::Cpu),
            (kind, _) => return Err(Error::rt_invalid_param(format!("{kind:?} does not take {value:#x}"))),
        }
    }
    Ok(options)
}

fn load(image: &[u8], options: &Options) -> Result<aclrtBinHandle> {
    Ok(Binary::load(&*context::current()?, image, open_binary(image)?, options)? as aclrtBinHandle)
}

/// `options` may be NULL. Ascend machine code is refused with `ACL_ERROR_RT_FEATURE_NOT_SUPPORT`.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtBinaryLoadFromFile(
    binPath: In<c_char>,
    options: Out<aclrtBinaryLoadOptions>,
    binHandle: Out<aclrtBinHandle>,
) -> aclError {
    boundary("aclrtBinaryLoadFromFile", || {
        let path = binPath.path("binPath")?;
        binHandle.set("binHandle", || {
            let image = map_file(path).map_err(|error| Error::rt_invalid_param(format!("it cannot be read: {error}")));
            image
                .and_then(|image| load(&image, &read_options(options.as_input())?))
                .map_err(|error| error.within(path.display()))
        })
    })
}

/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtBinaryLoadFromData(
    data: In<c_void>,
    length: usize,
    options: In<aclrtBinaryLoadOptions>,
    binHandle: Out<aclrtBinHandle>,
) -> aclError {
    boundary("aclrtBinaryLoadFromData", || {
        binHandle.set("binHandle", || load(bytes_at(&data.cast(), length, "data")?, &read_options(options)?))
    })
}

/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtCreateBinary(data: In<c_void>, dataLen: usize) -> aclrtBinary {
    boundary_or("aclrtCreateBinary", std::ptr::null_mut(), || {
        Ok(IMAGES.create(bytes_at(&data.cast(), dataLen, "data")?.into()))
    })
}

/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtDestroyBinary(binary: aclrtBinary) -> aclError {
    boundary("aclrtDestroyBinary", || IMAGES.remove(binary).map(drop))
}

/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtBinaryLoad(binary: aclrtBinary, binHandle: Out<aclrtBinHandle>) -> aclError {
    boundary("aclrtBinaryLoad", || binHandle.set("binHandle", || load(&IMAGES.get(binary)?, &Options::default())))
}

/// The loading context must be current. Its function handles die; queued and captured launches still run.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtBinaryUnLoad(binHandle: aclrtBinHandle) -> aclError {
    boundary("aclrtBinaryUnLoad", || BINARIES.get(binHandle)?.unload(&*context::current()?))
}

/// The address is NULL while a lazily loaded binary is unused.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtBinaryGetDevAddress(
    binHandle: aclrtBinHandle,
    binAddr: Out<*mut c_void>,
    binSize: Out<usize>,
) -> aclError {
    boundary("aclrtBinaryGetDevAddress", || {
        let range = BINARIES.get(binHandle)?.range();
        binAddr.set("binAddr", || Ok(range.address as *mut c_void))?;
        binSize.set("binSize", || Ok(range.len))
    })
}

/// The same name gives the same handle.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtBinaryGetFunction(
    binHandle: aclrtBinHandle,
    kernelName: In<c_char>,
    funcHandle: Out<aclrtFuncHandle>,
) -> aclError {
    boundary("aclrtBinaryGetFunction", || {
        let name = kernelName.text("kernelName")?;
        funcHandle.set("funcHandle", || Ok(BINARIES.get(binHandle)?.function(&name)? as aclrtFuncHandle))
    })
}

/// Makes the kernel `funcName` of an AI CPU binary known as `kernelName`.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtRegisterCpuFunc(
    handle: aclrtBinHandle,
    funcName: In<c_char>,
    kernelName: In<c_char>,
    funcHandle: Out<aclrtFuncHandle>,
) -> aclError {
    boundary("aclrtRegisterCpuFunc", || {
        let (symbol, name) = (funcName.text("funcName")?, kernelName.text("kernelName")?);
        funcHandle.set("funcHandle", || Ok(BINARIES.get(handle)?.register(&symbol, &name)? as aclrtFuncHandle))
    })
}

/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetFunctionName(funcHandle: aclrtFuncHandle, maxLen: u32, name: Out<c_char>) -> aclError {
    boundary("aclrtGetFunctionName", || {
        name.write_text(
            FUNCTIONS.get(funcHandle)?.kernel.name.as_bytes(),
            maxLen as usize,
            "name",
            ACL_ERROR_RT_PARAM_INVALID,
        )
    })
}

/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtFunctionGetBinary(funcHandle: aclrtFuncHandle, binHandle: Out<aclrtBinHandle>) -> aclError {
    boundary("aclrtFunctionGetBinary", || {
        binHandle.set("binHandle", || Ok(FUNCTIONS.get(funcHandle)?.binary.handle as aclrtBinHandle))
    })
}

/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtFunctionGetParamCount(func: *const c_void, paramCount: Out<usize>) -> aclError {
    boundary("aclrtFunctionGetParamCount", || {
        paramCount.set("paramCount", || Ok(FUNCTIONS.get(func)?.parameters()?.len()))
    })
}

/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtFunctionGetParamInfo(
    func: *const c_void,
    paramIndex: usize,
    paramOffset: Out<usize>,
    paramSize: Out<usize>,
) -> aclError {
    boundary("aclrtFunctionGetParamInfo", || {
        let parameters = FUNCTIONS.get(func)?.parameters()?;
        let place = parameters
            .get(paramIndex)
            .ok_or_else(|| Error::rt_invalid_param(format!("there is no parameter {paramIndex}")))?;
        paramOffset.optional().inspect(|offset| offset.write(place.address));
        paramSize.optional().inspect(|size| size.write(place.len));
        Ok(())
    })
}

/// A callback for the failures of this binary's kernels alone. NULL removes it.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtBinarySetExceptionCallback(
    binHandle: aclrtBinHandle,
    callback: aclrtOpExceptionCallback,
    userData: *mut c_void,
) -> aclError {
    let data = userData as usize;
    boundary("aclrtBinarySetExceptionCallback", || {
        let binary = BINARIES.get(binHandle)?.handle;
        let watcher = callback.map(|callback| {
            move |exception: Exception| {
                let function = exception.kernel.and_then(|fault| FUNCTIONS.find(fault.function));
                if function.is_some_and(|function| function.binary.handle == binary) {
                    with_info(exception, |info| callback.call_back((info, data as *mut c_void)));
                }
            }
        });
        CALLBACKS.set(Slot::Binary(binary), watcher);
        Ok(())
    })
}

fn fault(info: *const aclrtExceptionInfo) -> Result<KernelFault> {
    EXCEPTIONS.get(info)?.kernel.ok_or_else(|| Error::rt_invalid_param("the task that failed is no kernel"))
}

/// The failed kernel's arguments, in device memory that lasts until the callback returns.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetArgsFromExceptionInfo(
    info: *const aclrtExceptionInfo,
    devArgsPtr: Out<*mut c_void>,
    devArgsLen: Out<u32>,
) -> aclError {
    boundary("aclrtGetArgsFromExceptionInfo", || {
        let arguments = fault(info)?.arguments;
        devArgsPtr.set("devArgsPtr", || Ok(arguments.address as *mut c_void))?;
        devArgsLen.set("devArgsLen", || Ok(arguments.len as u32))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetFuncHandleFromExceptionInfo(
    info: *const aclrtExceptionInfo,
    func: Out<aclrtFuncHandle>,
) -> aclError {
    boundary("aclrtGetFuncHandleFromExceptionInfo", || {
        func.set("func", || Ok(fault(info)?.function as aclrtFuncHandle))
    })
}
