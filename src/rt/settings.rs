//! Options and timeouts.
//!
//! Header: acl/acl_rt.h

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::prelude::*;
use runtime::context;
use runtime::machine::machine;
use runtime::settings::{OPERATOR_TIMEOUT, WAIT_TIMEOUT};

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtFloatOverflowMode {
    ACL_RT_OVERFLOW_MODE_SATURATION = 0,
    ACL_RT_OVERFLOW_MODE_INFNAN = 1,
    ACL_RT_OVERFLOW_MODE_UNDEF = 2,
}

/// The options of the process, indexed by `aclSysParamOpt`.
static PROCESS_OPTIONS: [AtomicI64; 4] = [const { AtomicI64::new(0) }; 4];

/// No effect: the value can be read back, but it changes no result.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetSysParamOpt(opt: Enum<aclSysParamOpt>, value: i64) -> aclError {
    boundary("aclrtSetSysParamOpt", || {
        opt.get("opt").map(|option| PROCESS_OPTIONS[option as usize].store(value, Relaxed))
    })
}

/// 0 until it is set.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetSysParamOpt(opt: Enum<aclSysParamOpt>, value: Out<i64>) -> aclError {
    boundary("aclrtGetSysParamOpt", || {
        value.set("value", || Ok(PROCESS_OPTIONS[opt.get("opt")? as usize].load(Relaxed)))
    })
}

/// No effect: the value can be read back, but it changes no result.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtCtxSetSysParamOpt(opt: Enum<aclSysParamOpt>, value: i64) -> aclError {
    boundary("aclrtCtxSetSysParamOpt", || {
        let option = opt.get("opt")?;
        context::current()?.options.lock().insert(option as i32, value);
        Ok(())
    })
}

/// A context's options have no default.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtCtxGetSysParamOpt(opt: Enum<aclSysParamOpt>, value: Out<i64>) -> aclError {
    boundary("aclrtCtxGetSysParamOpt", || {
        value.set("value", || {
            let option = opt.get("opt")?;
            let unset =
                || Error::new(ACL_ERROR_RT_SYSPARAMOPT_NOT_SET, format!("{option:?} is not set in this context"));
            context::current()?.options.lock().get(&(option as i32)).copied().ok_or_else(unset)
        })
    })
}

/// Inferred: the mode is kept for the current device; arithmetic always gives infinities and NaN.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetDeviceSatMode(mode: Enum<aclrtFloatOverflowMode>) -> aclError {
    boundary("aclrtSetDeviceSatMode", || {
        let saturates = match mode.get_or("mode", ACL_ERROR_RT_PARAM_INVALID)? {
            aclrtFloatOverflowMode::ACL_RT_OVERFLOW_MODE_SATURATION => true,
            aclrtFloatOverflowMode::ACL_RT_OVERFLOW_MODE_INFNAN => false,
            aclrtFloatOverflowMode::ACL_RT_OVERFLOW_MODE_UNDEF => {
                return Err(Error::rt_invalid_param("mode is undefined"));
            }
        };
        context::current().map(|context| *context.device.saturation.lock() = Some(saturates))
    })
}

/// Inferred: until it is set, infinities and NaN from the A2 family on, and saturation before it.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetDeviceSatMode(mode: Out<aclrtFloatOverflowMode>) -> aclError {
    boundary("aclrtGetDeviceSatMode", || {
        mode.set("mode", || match context::current()?.device.saturates() {
            true => Ok(aclrtFloatOverflowMode::ACL_RT_OVERFLOW_MODE_SATURATION),
            false => Ok(aclrtFloatOverflowMode::ACL_RT_OVERFLOW_MODE_INFNAN),
        })
    })
}

/// The timeout in seconds of event waits that are queued from now on. 0 is for ever.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetOpWaitTimeout(timeout: u32) -> aclError {
    boundary("aclrtSetOpWaitTimeout", || {
        WAIT_TIMEOUT.set(Duration::from_secs(timeout.into()));
        Ok(())
    })
}

/// Inferred: seconds that each later operator may run; 0 restores the chip's default.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetOpExecuteTimeOut(timeout: u32) -> aclError {
    boundary("aclrtSetOpExecuteTimeOut", || set_operator_timeout(Duration::from_secs(timeout.into())).map(drop))
}

/// Inferred: as `aclrtSetOpExecuteTimeOut`, in milliseconds.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetOpExecuteTimeOutWithMs(timeout: u32) -> aclError {
    boundary("aclrtSetOpExecuteTimeOutWithMs", || set_operator_timeout(Duration::from_millis(timeout.into())).map(drop))
}

/// Inferred: as `aclrtSetOpExecuteTimeOut`, in microseconds; `actualTimeout` is what is then in force.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetOpExecuteTimeOutV2(timeout: u64, actualTimeout: Out<u64>) -> aclError {
    boundary("aclrtSetOpExecuteTimeOutV2", || {
        actualTimeout
            .set("actualTimeout", || Ok(set_operator_timeout(Duration::from_micros(timeout))?.as_micros() as u64))
    })
}

fn set_operator_timeout(timeout: Duration) -> Result<Duration> {
    OPERATOR_TIMEOUT.set(timeout);
    Ok(OPERATOR_TIMEOUT.get().unwrap_or(machine()?.chip().family.task_timeout()))
}
