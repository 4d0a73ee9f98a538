//! Sharing physical memory between processes.
//!
//! Header: acl/acl_rt.h

use super::virtual_memory::{aclrtDrvMemHandle, aclrtMemHandleType};
use crate::boundary::refuse;
use crate::prelude::*;

fn refuse_sharing(call: &str) -> aclError {
    refuse(call, "processes cannot share device memory", "Copy the data to the host, and share it there.")
}

/// The id of this process.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtDeviceGetBareTgid(pid: Out<i32>) -> aclError {
    boundary("aclrtDeviceGetBareTgid", || pid.set("pid", || Ok(std::process::id().cast_signed())))
}

/// Refuses: processes cannot share device memory.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtMemExportToShareableHandle(
    _handle: aclrtDrvMemHandle,
    _handleType: Enum<aclrtMemHandleType>,
    _flags: u64,
    _shareableHandle: *mut u64,
) -> aclError {
    refuse_sharing("aclrtMemExportToShareableHandle")
}

/// Refuses: processes cannot share device memory.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtMemImportFromShareableHandle(
    _shareableHandle: u64,
    _deviceId: i32,
    _handle: *mut aclrtDrvMemHandle,
) -> aclError {
    refuse_sharing("aclrtMemImportFromShareableHandle")
}

/// Refuses: processes cannot share device memory.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtMemSetPidToShareableHandle(_shareableHandle: u64, _pid: *mut i32, _pidNum: usize) -> aclError {
    refuse_sharing("aclrtMemSetPidToShareableHandle")
}
