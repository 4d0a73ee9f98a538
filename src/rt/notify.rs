//! Notifies, and waits for a value in memory.
//!
//! Header: acl/acl_rt.h

use std::sync::Arc;

use super::event::seconds;
use crate::prelude::*;
use runtime::notify::{NOTIFIES, Notify};
use runtime::value::{Condition, ValueTask};
use runtime::{context, stream};

pub const ACL_NOTIFY_DEFAULT: u64 = 0;
pub const ACL_NOTIFY_DEVICE_USE_ONLY: u64 = 1;
pub const ACL_STREAM_WAIT_VALUE_GEQ: u32 = 0;
pub const ACL_STREAM_WAIT_VALUE_EQ: u32 = 1;
pub const ACL_STREAM_WAIT_VALUE_AND: u32 = 2;
pub const ACL_STREAM_WAIT_VALUE_NOR: u32 = 3;

#[unsafe(no_mangle)]
pub extern "C" fn aclrtCreateNotify(notify: Out<aclrtNotify>, flag: u64) -> aclError {
    boundary("aclrtCreateNotify", || {
        notify.set("notify", || {
            require!(flag <= ACL_NOTIFY_DEVICE_USE_ONLY, ACL_ERROR_RT_PARAM_INVALID, "flag {flag:#x} is unknown");
            Ok(Notify::create(context::current()?)? as aclrtNotify)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtDestroyNotify(notify: aclrtNotify) -> aclError {
    boundary("aclrtDestroyNotify", || NOTIFIES.remove(notify).map(drop))
}

/// Inferred: a serial number in the process.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetNotifyId(notify: aclrtNotify, notifyId: Out<u32>) -> aclError {
    boundary("aclrtGetNotifyId", || notifyId.set("notifyId", || Ok(NOTIFIES.get(notify)?.id)))
}

/// Sets the notify in stream order. One record releases one wait.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtRecordNotify(notify: aclrtNotify, stream: aclrtStream) -> aclError {
    boundary("aclrtRecordNotify", || NOTIFIES.get(notify)?.record(&stream::for_submission(stream)?))
}

/// Holds the stream until the notify is set, and clears it. `timeout` is in seconds, and 0 is for ever.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtWaitAndResetNotify(notify: aclrtNotify, stream: aclrtStream, timeout: u32) -> aclError {
    boundary("aclrtWaitAndResetNotify", || {
        NOTIFIES.get(notify)?.wait_and_reset(&stream::for_submission(stream)?, seconds(timeout))
    })
}

/// Stores 64 bits in stream order. `flag` must be 0.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtValueWrite(devAddr: *mut c_void, value: u64, flag: u32, stream: aclrtStream) -> aclError {
    boundary("aclrtValueWrite", || {
        let address = address_of(devAddr, "devAddr")?;
        require!(flag == 0, ACL_ERROR_RT_PARAM_INVALID, "flag is {flag}, and must be 0");
        stream::for_submission(stream)?.submit(Arc::new(ValueTask::new(address, value, None)?)).map(drop)
    })
}

/// Holds the stream until the 64 bits at `devAddr` compare with `value` as the `ACL_STREAM_WAIT_VALUE_` flag says.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtValueWait(devAddr: *mut c_void, value: u64, flag: u32, stream: aclrtStream) -> aclError {
    boundary("aclrtValueWait", || {
        let address = address_of(devAddr, "devAddr")?;
        let condition: Condition = match flag {
            ACL_STREAM_WAIT_VALUE_GEQ => |word, value| word.wrapping_sub(value) as i64 >= 0,
            ACL_STREAM_WAIT_VALUE_EQ => |word, value| word == value,
            ACL_STREAM_WAIT_VALUE_AND => |word, value| word & value != 0,
            ACL_STREAM_WAIT_VALUE_NOR => |word, value| !(word | value) != 0,
            _ => return Err(Error::rt_invalid_param(format!("flag {flag} is unknown"))),
        };
        stream::for_submission(stream)?.submit(Arc::new(ValueTask::new(address, value, Some(condition))?)).map(drop)
    })
}
