//! Pinned and registered host memory, which streams copy without blocking the caller.
//!
//! Header: acl/acl_rt.h

use super::memory::{aclrtMallocConfig, allocate, check_config};
use crate::prelude::*;
use runtime::memory::{self, Allocation, Origin, Range};
use runtime::wait_queue::Deadline;
use runtime::{context, stream};

pub const ACL_HOST_REG_MAPPED: u32 = 2;
pub const ACL_HOST_REG_IOMEMORY: u32 = 4;
pub const ACL_HOST_REG_READONLY: u32 = 8;
pub const ACL_HOST_REG_PINNED: u32 = 0x10000000;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtHostRegisterType {
    ACL_HOST_REGISTER_MAPPED = 0,
    ACL_HOST_REGISTER_IOMEMORY = 4,
    ACL_HOST_REGISTER_READONLY = 8,
}

fn allocate_pinned(pointer: Out<*mut c_void>, size: usize) -> Result<()> {
    allocate(pointer, size, || context::current().and_then(|_| Allocation::pinned(size)))
}

/// Aligned to 64 bytes. It outlives the device.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtMallocHost(hostPtr: Out<*mut c_void>, size: usize) -> aclError {
    boundary("aclrtMallocHost", || allocate_pinned(hostPtr, size))
}

/// Inferred: as `aclrtMallocHost`; `cfg` may be NULL, and changes nothing.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtMallocHostWithCfg(ptr: Out<*mut c_void>, size: u64, cfg: Out<aclrtMallocConfig>) -> aclError {
    boundary("aclrtMallocHostWithCfg", || check_config(cfg).and_then(|()| allocate_pinned(ptr, size as usize)))
}

/// Does not wait for queued work: a task that comes to the block afterwards fails.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtFreeHost(hostPtr: *mut c_void) -> aclError {
    boundary("aclrtFreeHost", || memory::free(address_of(hostPtr, "hostPtr")?, |origin| origin == Origin::Pinned))
}

/// Synchronises the device first.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtFreeHostWithDevSync(hostPtr: *mut c_void) -> aclError {
    boundary("aclrtFreeHostWithDevSync", || {
        let address = address_of(hostPtr, "hostPtr")?;
        stream::synchronize_all(&*context::current()?, Deadline::NEVER)?;
        memory::free(address, |origin| origin == Origin::Pinned)
    })
}

fn range_to_register(pointer: *mut c_void, size: u64) -> Result<Range> {
    let address = address_of(pointer, "ptr")?;
    require!(size > 0, ACL_ERROR_INVALID_PARAM, "size must not be 0");
    context::current().map(|_| Range::new(address, size as usize))
}

/// Pins and maps a range that starts on a 4 KiB boundary. It must stay valid until it is unregistered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aclrtHostRegister(
    ptr: *mut c_void,
    size: u64,
    r#type: Enum<aclrtHostRegisterType>,
    devPtr: Out<*mut c_void>,
) -> aclError {
    boundary("aclrtHostRegister", || {
        devPtr.set("devPtr", || {
            let range = range_to_register(ptr, size)?;
            let known = ACL_HOST_REG_IOMEMORY | ACL_HOST_REG_READONLY;
            require!(r#type.raw() as u32 & !known == 0, ACL_ERROR_RT_PARAM_INVALID, "type {} is unknown", r#type.raw());
            // SAFETY: the caller's contract above.
            unsafe { memory::register(range, true) }.map(|()| ptr)
        })
    })
}

/// As `aclrtHostRegister`. `flag` has `ACL_HOST_REG_PINNED`, `ACL_HOST_REG_MAPPED` or both.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aclrtHostRegisterV2(ptr: *mut c_void, size: u64, flag: u32) -> aclError {
    boundary("aclrtHostRegisterV2", || {
        let range = range_to_register(ptr, size)?;
        let known = ACL_HOST_REG_PINNED | ACL_HOST_REG_MAPPED | ACL_HOST_REG_IOMEMORY | ACL_HOST_REG_READONLY;
        require!(flag != 0 && flag & !known == 0, ACL_ERROR_RT_PARAM_INVALID, "flag {flag:#x} is empty or unknown");
        // SAFETY: the caller's contract above.
        unsafe { memory::register(range, flag & ACL_HOST_REG_MAPPED != 0) }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtHostUnregister(ptr: *mut c_void) -> aclError {
    boundary("aclrtHostUnregister", || memory::unregister(address_of(ptr, "ptr")?))
}

/// The address at which kernels see a mapped range. `flag` must be 0.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtHostGetDevicePointer(pHost: *mut c_void, pDevice: Out<*mut c_void>, flag: u32) -> aclError {
    boundary("aclrtHostGetDevicePointer", || {
        pDevice.set("pDevice", || {
            let address = address_of(pHost, "pHost")?;
            require!(flag == 0, ACL_ERROR_INVALID_PARAM, "flag is {flag}, and must be 0");
            let is_mapped = memory::find(address).is_some_and(|block| block.is_mapped_host_memory());
            require!(is_mapped, ACL_ERROR_RT_PARAM_INVALID, "{address:#x} is not in a range registered as mapped");
            Ok(pHost)
        })
    })
}
