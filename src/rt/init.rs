//! Init, finalize, and the errors of failed calls.
//!
//! Header: acl/acl_rt.h

use std::cell::RefCell;
use std::ffi::CString;
use std::sync::Arc;

use crate::prelude::*;
use inspect::{dump, profile};
use runtime::config::Config;
use runtime::lifecycle::{self, HookKind};
use runtime::messages;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtLastErrLevel {
    ACL_RT_THREAD_LEVEL = 0,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclRegisterCallbackType {
    ACL_REG_TYPE_ACL_MODEL = 0,
    ACL_REG_TYPE_ACL_OP_EXECUTOR = 1,
    ACL_REG_TYPE_ACL_OP_CBLAS = 2,
    ACL_REG_TYPE_ACL_OP_COMPILER = 3,
    ACL_REG_TYPE_ACL_TDT_CHANNEL = 4,
    ACL_REG_TYPE_ACL_TDT_QUEUE = 5,
    ACL_REG_TYPE_ACL_DVPP = 6,
    ACL_REG_TYPE_ACL_RETR = 7,
    ACL_REG_TYPE_OTHER = 0xffff,
}

pub type aclInitCallbackFunc =
    Option<extern "C" fn(configStr: *const c_char, len: usize, userData: *mut c_void) -> aclError>;
pub type aclFinalizeCallbackFunc = Option<extern "C" fn(userData: *mut c_void) -> aclError>;

/// Starts the dump and the profile that the configuration asks for.
fn start_inspection(config: &Config) -> Result<()> {
    let dumping = config.dump.iter().try_for_each(dump::start_from_config);
    let profiling = dumping.and_then(|()| config.profiler.iter().try_for_each(profile::start_from_config));
    profiling.inspect_err(|_| stop_services())
}

fn stop_services() {
    dump::shut_down();
    profile::shut_down();
    crate::op::models::unload_all();
}

/// `configPath` names a JSON file, or is NULL or empty. A second call returns `ACL_ERROR_REPEAT_INITIALIZE`, and counts.
#[unsafe(no_mangle)]
pub extern "C" fn aclInit(configPath: In<c_char>) -> aclError {
    boundary("aclInit", || {
        lifecycle::init(
            configPath.path("configPath").ok().filter(|path| !path.as_os_str().is_empty()),
            start_inspection,
        )
    })
}

/// Shuts down however often `aclInit` was called. Devices and their memory stay as they are.
#[unsafe(no_mangle)]
pub extern "C" fn aclFinalize() -> aclError {
    boundary("aclFinalize", || lifecycle::finalize(stop_services))
}

/// Undoes one `aclInit`. `refCount`, unless NULL, receives how many are left.
#[unsafe(no_mangle)]
pub extern "C" fn aclFinalizeReference(refCount: Out<u64>) -> aclError {
    boundary("aclFinalizeReference", || {
        let (count, outcome) = lifecycle::release(stop_services);
        refCount.optional().inspect(|target| target.write(count));
        outcome
    })
}

/// The function gets the configuration's text at init, or at once if init has been.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclInitCallbackRegister(
    r#type: Enum<aclRegisterCallbackType>,
    cbFunc: aclInitCallbackFunc,
    userData: *mut c_void,
) -> aclError {
    boundary("aclInitCallbackRegister", || {
        let (function, data) = (cbFunc.ok_or_else(|| Error::null("cbFunc"))?, userData as usize);
        let hook = move |text: &[u8]| {
            function.call_back(([text, &[0]].concat().as_ptr().cast(), text.len(), data as *mut c_void))
        };
        lifecycle::add_hook((HookKind::Init, r#type.raw(), function as usize), Arc::new(hook))
    })
}

/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclInitCallbackUnRegister(
    r#type: Enum<aclRegisterCallbackType>,
    cbFunc: aclInitCallbackFunc,
) -> aclError {
    boundary("aclInitCallbackUnRegister", || {
        lifecycle::remove_hook((HookKind::Init, r#type.raw(), cbFunc.ok_or_else(|| Error::null("cbFunc"))? as usize));
        Ok(())
    })
}

/// The function is called at the real shutdown.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclFinalizeCallbackRegister(
    r#type: Enum<aclRegisterCallbackType>,
    cbFunc: aclFinalizeCallbackFunc,
    userData: *mut c_void,
) -> aclError {
    boundary("aclFinalizeCallbackRegister", || {
        let (function, data) = (cbFunc.ok_or_else(|| Error::null("cbFunc"))?, userData as usize);
        let hook = move |_: &[u8]| function.call_back((data as *mut c_void,));
        lifecycle::add_hook((HookKind::Finalize, r#type.raw(), function as usize), Arc::new(hook))
    })
}

/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclFinalizeCallbackUnRegister(
    r#type: Enum<aclRegisterCallbackType>,
    cbFunc: aclFinalizeCallbackFunc,
) -> aclError {
    boundary("aclFinalizeCallbackUnRegister", || {
        lifecycle::remove_hook((
            HookKind::Finalize,
            r#type.raw(),
            cbFunc.ok_or_else(|| Error::null("cbFunc"))? as usize,
        ));
        Ok(())
    })
}

/// The messages of the calls that failed since the last read, or NULL. Valid until this thread reads again.
#[unsafe(no_mangle)]
pub extern "C" fn aclGetRecentErrMsg() -> *const c_char {
    thread_local! {
        static TEXT: RefCell<CString> = RefCell::default();
    }
    // No boundary: this must also work in a forked child, to say why everything else fails.
    let keep = |kept: &RefCell<CString>| {
        kept.replace(CString::new(messages::take()?.replace('\0', "\\0")).ok()?);
        Some(kept.borrow().as_ptr())
    };
    TEXT.try_with(keep).ok().flatten().unwrap_or(std::ptr::null())
}

/// The thread's latest runtime error.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtPeekAtLastError(level: Enum<aclrtLastErrLevel>) -> aclError {
    boundary_or("aclrtPeekAtLastError", ACL_ERROR_INVALID_PARAM, || level.get("level").map(|_| messages::last_code()))
}

/// The thread's latest runtime error, which is then forgotten.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetLastError(level: Enum<aclrtLastErrLevel>) -> aclError {
    boundary_or("aclrtGetLastError", ACL_ERROR_INVALID_PARAM, || level.get("level").map(|_| messages::take_last_code()))
}
