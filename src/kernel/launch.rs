//! Launching a kernel. Its failure never fails these calls: it reaches the exception callbacks and the next synchronise.
//!
//! Header: acl/acl_rt.h
//!
//! ```c
//! #define ACL_RT_LAUNCH_KERNEL_ATTR_LOCAL_MEMORY_SIZE ACL_RT_LAUNCH_KERNEL_ATTR_DYN_UBUF_SIZE
//! ```

use std::time::Duration;

use super::arguments::aclrtArgsHandle;
use super::binary::aclrtFuncHandle;
use crate::args::bytes_at;
use crate::prelude::*;
use runtime::kernel::arguments::{self, Block, Placeholder};
use runtime::kernel::binary::{FUNCTIONS, Function};
use runtime::kernel::launch::{Arguments, Launch, Settings};
use runtime::memory::Range;
use runtime::stream;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtEngineType {
    ACL_RT_ENGINE_TYPE_AIC = 0,
    ACL_RT_ENGINE_TYPE_AIV = 1,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtLaunchKernelAttrId {
    ACL_RT_LAUNCH_KERNEL_ATTR_SCHEM_MODE = 1,
    ACL_RT_LAUNCH_KERNEL_ATTR_DYN_UBUF_SIZE = 2,
    ACL_RT_LAUNCH_KERNEL_ATTR_ENGINE_TYPE = 3,
    ACL_RT_LAUNCH_KERNEL_ATTR_BLOCKDIM_OFFSET = 4,
    ACL_RT_LAUNCH_KERNEL_ATTR_BLOCK_TASK_PREFETCH = 5,
    ACL_RT_LAUNCH_KERNEL_ATTR_DATA_DUMP = 6,
    ACL_RT_LAUNCH_KERNEL_ATTR_TIMEOUT = 7,
    ACL_RT_LAUNCH_KERNEL_ATTR_TIMEOUT_US = 8,
    ACL_RT_LAUNCH_KERNEL_ATTR_ENABLE_PROFILING = 9,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct aclrtTimeoutUs {
    pub timeoutLow: u32,
    pub timeoutHigh: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub union aclrtLaunchKernelAttrValue {
    pub schemMode: u8,
    pub localMemorySize: u32,
    pub dynUBufSize: u32,
    pub engineType: Enum<aclrtEngineType>,
    pub blockDimOffset: u32,
    pub isBlockTaskPrefetch: u8,
    pub isDataDump: u8,
    pub timeout: u16,
    pub timeoutUs: aclrtTimeoutUs,
    pub enableProfiling: u8,
    pub rsv: [u32; 4],
}

#[repr(C)]
pub struct aclrtLaunchKernelAttr {
    pub id: Enum<aclrtLaunchKernelAttrId>,
    pub value: aclrtLaunchKernelAttrValue,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct aclrtLaunchKernelCfg {
    pub attrs: Out<aclrtLaunchKernelAttr>,
    pub numAttrs: usize,
}

/// The pointer at `addrOffset` in the arguments will refer to the device's copy of the bytes at `dataOffset`.
#[repr(C)]
pub struct aclrtPlaceHolderInfo {
    pub addrOffset: u32,
    pub dataOffset: u32,
}

fn read_settings(config: Option<aclrtLaunchKernelCfg>) -> Result<Settings> {
    use aclrtLaunchKernelAttrId::*;
    let mut settings = Settings::default();
    let Some(config) = config else { return Ok(settings) };
    let attributes = config.attrs.as_input();
    require!(!attributes.is_null(), ACL_ERROR_RT_PARAM_INVALID, "cfg->attrs must not be NULL");
    let (mut seconds, mut micros) = (None, None);
    for aclrtLaunchKernelAttr { id, value } in attributes.slice(config.numAttrs, "cfg->attrs")? {
        let switch = |name: &str, value: u8| {
            require!(value <= 1, ACL_ERROR_RT_PARAM_INVALID, "{name} is {value}, and must be 0 or 1");
            Ok(value == 1)
        };
        // SAFETY: the id says which member the caller has set.
        unsafe {
            match id.known() {
                Some(ACL_RT_LAUNCH_KERNEL_ATTR_SCHEM_MODE) => {
                    settings.starts_together = switch("schemMode", value.schemMode)?
                }
                Some(ACL_RT_LAUNCH_KERNEL_ATTR_BLOCK_TASK_PREFETCH) => {
                    _ = switch("isBlockTaskPrefetch", value.isBlockTaskPrefetch)?
                }
                Some(ACL_RT_LAUNCH_KERNEL_ATTR_DATA_DUMP) => _ = switch("isDataDump", value.isDataDump)?,
                Some(ACL_RT_LAUNCH_KERNEL_ATTR_ENABLE_PROFILING) => {
                    _ = switch("enableProfiling", value.enableProfiling)?
                }
                Some(ACL_RT_LAUNCH_KERNEL_ATTR_TIMEOUT) => seconds = Some(Duration::from_secs(value.timeout.into())),
                Some(ACL_RT_LAUNCH_KERNEL_ATTR_TIMEOUT_US) => {
                    let aclrtTimeoutUs { timeoutLow, timeoutHigh } = value.timeoutUs;
                    micros = Some(Duration::from_micros(u64::from(timeoutHigh) << 32 | u64::from(timeoutLow)));
                }
                _ => {}
            }
        }
    }
    require!(seconds.is_none() || micros.is_none(), ACL_ERROR_RT_PARAM_INVALID, "cfg has a timeout in both units");
    settings.timeout = seconds.or(micros).map(|time| if time.is_zero() { Duration::MAX } else { time });
    Ok(settings)
}

fn launch(
    function: aclrtFuncHandle,
    blocks: u32,
    stream: aclrtStream,
    config: Option<Out<aclrtLaunchKernelCfg>>,
    collect: impl FnOnce(&Function) -> Result<Arguments>,
) -> Result<()> {
    let (function, stream) = (FUNCTIONS.get(function)?, stream::for_submission(stream)?);
    let config = config.map(|config| config.as_input()).filter(|config| !config.is_null());
    let settings = read_settings(config.map(|config| config.read("cfg")).transpose()?)?;
    Launch { arguments: collect(&function)?, function, blocks, settings }.submit(&stream)
}

fn on_device(data: *const c_void, size: usize) -> Result<Arguments> {
    let address = if size == 0 { 0 } else { address_of(data, "argsData")? };
    Ok(Arguments::OnDevice(Range::new(address, size)))
}

/// The list is copied, and must be finalised. `cfg` may be NULL, and `reserve` must be.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtLaunchKernelWithConfig(
    funcHandle: aclrtFuncHandle,
    numBlocks: u32,
    stream: aclrtStream,
    cfg: Out<aclrtLaunchKernelCfg>,
    argsHandle: aclrtArgsHandle,
    reserve: *mut c_void,
) -> aclError {
    boundary("aclrtLaunchKernelWithConfig", || {
        require!(numBlocks > 0, ACL_ERROR_INVALID_PARAM, "numBlocks must not be 0");
        check_reserved(reserve)?;
        launch(funcHandle, numBlocks, stream, Some(cfg), |function| {
            arguments::list(argsHandle as usize)?.lock().snapshot(function.binary.device).map(Arguments::Copied)
        })
    })
}

/// The arguments are in device memory, and are read when the task runs.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtLaunchKernel(
    funcHandle: aclrtFuncHandle,
    numBlocks: u32,
    argsData: *const c_void,
    argsSize: usize,
    stream: aclrtStream,
) -> aclError {
    boundary("aclrtLaunchKernel", || launch(funcHandle, numBlocks, stream, None, |_| on_device(argsData, argsSize)))
}

/// `aclrtLaunchKernel` with a configuration.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtLaunchKernelV2(
    funcHandle: aclrtFuncHandle,
    numBlocks: u32,
    argsData: *const c_void,
    argsSize: usize,
    cfg: Out<aclrtLaunchKernelCfg>,
    stream: aclrtStream,
) -> aclError {
    boundary("aclrtLaunchKernelV2", || {
        launch(funcHandle, numBlocks, stream, Some(cfg), |_| on_device(argsData, argsSize))
    })
}

/// The arguments are one block of host memory, which is copied.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtLaunchKernelWithHostArgs(
    funcHandle: aclrtFuncHandle,
    numBlocks: u32,
    stream: aclrtStream,
    cfg: Out<aclrtLaunchKernelCfg>,
    hostArgs: Out<c_void>,
    argsSize: usize,
    placeHolderArray: Out<aclrtPlaceHolderInfo>,
    placeHolderNum: usize,
) -> aclError {
    let placeholder =
        |info: &aclrtPlaceHolderInfo| Placeholder { pointer: info.addrOffset as usize, data: info.dataOffset as usize };
    boundary("aclrtLaunchKernelWithHostArgs", || {
        launch(funcHandle, numBlocks, stream, Some(cfg), |function| {
            let (bytes, infos) = (hostArgs.as_input().cast(), placeHolderArray.as_input());
            let placeholders: Vec<_> =
                infos.slice(placeHolderNum, "placeHolderArray")?.iter().map(placeholder).collect();
            Block::new(bytes.slice(argsSize, "hostArgs")?, &placeholders, function.binary.device).map(Arguments::Copied)
        })
    })
}

/// One host pointer for each parameter, whose size the binary must record.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtLaunchKernelWithArgsArray(
    func: *mut c_void,
    numBlocks: u32,
    stream: aclrtStream,
    cfg: Out<aclrtLaunchKernelCfg>,
    args: Out<*mut c_void>,
) -> aclError {
    boundary("aclrtLaunchKernelWithArgsArray", || {
        require!(numBlocks > 0, ACL_ERROR_INVALID_PARAM, "numBlocks must not be 0");
        launch(func, numBlocks, stream, Some(cfg), |function| {
            let (parameters, values, mut bytes) = (function.parameters()?, args.as_input().cast(), Vec::new());
            for (place, value) in parameters.iter().zip(values.slice(parameters.len(), "args")?) {
                bytes.resize(place.address, 0);
                bytes.extend(bytes_at(value, place.len, "an item of args")?);
            }
            Block::new(&bytes, &[], function.binary.device).map(Arguments::Copied)
        })
    })
}
