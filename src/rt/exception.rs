//! Callbacks for failed tasks. Each runs before the synchronise that reports the failure returns.
//!
//! Header: acl/acl_rt.h

use crate::prelude::*;
use runtime::exception::{CALLBACKS, Exception, Slot};
use runtime::table::Table;

pub struct rtExceptionInfo;
/// Valid only during the callback.
pub type aclrtExceptionInfo = rtExceptionInfo;
pub type aclrtExceptionInfoCallback = Option<extern "C" fn(exceptionInfo: *mut aclrtExceptionInfo)>;

pub(crate) static EXCEPTIONS: Table<Exception> = Table::new("info", ACL_ERROR_INVALID_PARAM);

pub(crate) fn with_info(exception: Exception, callback: impl FnOnce(*mut aclrtExceptionInfo)) {
    let info = EXCEPTIONS.create(exception);
    callback(info);
    let _ = EXCEPTIONS.remove(info);
}

fn watch(slot: Slot, callback: aclrtExceptionInfoCallback) -> Result<()> {
    let watcher = callback.map(|callback| move |exception| with_info(exception, |info| callback.call_back((info,))));
    CALLBACKS.set(slot, watcher);
    Ok(())
}

fn own_slot(callback: aclrtExceptionInfoCallback) -> Result<Slot> {
    callback
        .map(|callback| Slot::Registered(callback as usize))
        .ok_or_else(|| Error::rt_invalid_param("callback must not be NULL"))
}

/// Fills the process's one slot. NULL clears it.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetExceptionInfoCallback(callback: aclrtExceptionInfoCallback) -> aclError {
    boundary("aclrtSetExceptionInfoCallback", || watch(Slot::Single, callback))
}

/// Adds to a set that is separate from that slot.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtExceptionInfoCallbackRegister(callback: aclrtExceptionInfoCallback) -> aclError {
    boundary("aclrtExceptionInfoCallbackRegister", || watch(own_slot(callback)?, callback))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtExceptionInfoCallbackUnregister(callback: aclrtExceptionInfoCallback) -> aclError {
    boundary("aclrtExceptionInfoCallbackUnregister", || watch(own_slot(callback)?, None))
}

/// 0xFFFFFFFF for NULL, as with the other getters.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetDeviceIdFromExceptionInfo(info: *const aclrtExceptionInfo) -> u32 {
    boundary_or("aclrtGetDeviceIdFromExceptionInfo", u32::MAX, || Ok(EXCEPTIONS.get(info)?.id.device))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetStreamIdFromExceptionInfo(info: *const aclrtExceptionInfo) -> u32 {
    boundary_or("aclrtGetStreamIdFromExceptionInfo", u32::MAX, || Ok(EXCEPTIONS.get(info)?.id.stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetTaskIdFromExceptionInfo(info: *const aclrtExceptionInfo) -> u32 {
    boundary_or("aclrtGetTaskIdFromExceptionInfo", u32::MAX, || Ok(EXCEPTIONS.get(info)?.id.task))
}

/// The kernel's id of the thread that submitted the task.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetThreadIdFromExceptionInfo(info: *const aclrtExceptionInfo) -> u32 {
    boundary_or("aclrtGetThreadIdFromExceptionInfo", u32::MAX, || Ok(EXCEPTIONS.get(info)?.thread))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetErrorCodeFromExceptionInfo(info: *const aclrtExceptionInfo) -> u32 {
    boundary_or("aclrtGetErrorCodeFromExceptionInfo", u32::MAX, || Ok(EXCEPTIONS.get(info)?.code as u32))
}
