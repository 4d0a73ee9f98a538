//! A stream's properties.
//!
//! Header: acl/acl_rt.h

use crate::prelude::*;
use runtime::stream::{self, LOWEST_PRIORITY};

pub const ACL_CONTINUE_ON_FAILURE: u64 = 0;
pub const ACL_STOP_ON_FAILURE: u64 = 1;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtStreamAttr {
    ACL_STREAM_ATTR_FAILURE_MODE = 1,
    ACL_STREAM_ATTR_FLOAT_OVERFLOW_CHECK = 2,
    ACL_STREAM_ATTR_USER_CUSTOM_TAG = 3,
    ACL_STREAM_ATTR_CACHE_OP_INFO = 4,
    ACL_STREAM_ATTR_PRIORITY = 5,
}

#[repr(C)]
pub union aclrtStreamAttrValue {
    pub failureMode: u64,
    pub overflowSwitch: u32,
    pub userCustomTag: u32,
    pub cacheOpInfoSwitch: u32,
    pub streamPriority: u32,
    pub reserve: [u32; 4],
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtStreamGetId(stream: aclrtStream, streamId: Out<i32>) -> aclError {
    boundary("aclrtStreamGetId", || streamId.set("streamId", || Ok(stream::get_or_default(stream)?.id as i32)))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtStreamGetFlags(stream: aclrtStream, flags: Out<u32>) -> aclError {
    boundary("aclrtStreamGetFlags", || flags.set("flags", || Ok(stream::get_or_default(stream)?.flags)))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtStreamGetPriority(stream: aclrtStream, priority: Out<u32>) -> aclError {
    boundary("aclrtStreamGetPriority", || priority.set("priority", || Ok(stream::get_or_default(stream)?.priority())))
}

/// The least priority is 7, and the greatest is 0. Either pointer may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtDeviceGetStreamPriorityRange(leastPriority: Out<i32>, greatestPriority: Out<i32>) -> aclError {
    boundary("aclrtDeviceGetStreamPriorityRange", || {
        leastPriority.optional().inspect(|target| target.write(LOWEST_PRIORITY as i32));
        greatestPriority.optional().inspect(|target| target.write(0));
        Ok(())
    })
}

/// `ACL_STOP_ON_FAILURE` applies to the stream's whole context, and cannot be undone.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetStreamFailureMode(stream: aclrtStream, mode: u64) -> aclError {
    boundary("aclrtSetStreamFailureMode", || set_failure_mode(stream, mode))
}

fn set_failure_mode(handle: aclrtStream, mode: u64) -> Result<()> {
    require!(mode <= ACL_STOP_ON_FAILURE, ACL_ERROR_RT_PARAM_INVALID, "failure mode {mode} is neither 0 nor 1");
    let stream = stream::get_or_default(handle)?;
    if !stream.context.device.chip().family.is_a2_or_later() {
        address_of(handle, "stream")?;
    }
    stream.set_stop_on_failure(mode == ACL_STOP_ON_FAILURE)
}

fn switch(value: u32) -> Result<bool> {
    require!(value <= 1, ACL_ERROR_INVALID_PARAM, "the switch is {value}, and must be 0 or 1");
    Ok(value == 1)
}

/// No effect: the switch can be read back, but streams do not detect overflow.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetStreamOverflowSwitch(stream: aclrtStream, flag: u32) -> aclError {
    boundary("aclrtSetStreamOverflowSwitch", || {
        stream::get_or_default(stream)?.attributes.lock().checks_overflow = switch(flag)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetStreamOverflowSwitch(stream: aclrtStream, flag: Out<u32>) -> aclError {
    boundary("aclrtGetStreamOverflowSwitch", || {
        flag.set("flag", || Ok(stream::get_or_default(stream)?.attributes.lock().checks_overflow.into()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetStreamAttribute(
    stream: aclrtStream,
    stmAttrType: Enum<aclrtStreamAttr>,
    value: Out<aclrtStreamAttrValue>,
) -> aclError {
    use aclrtStreamAttr::*;
    boundary("aclrtSetStreamAttribute", || {
        let word: u32 = value.as_input().cast().read("value")?;
        let attributes = &stream::get_or_default(stream)?.attributes;
        match stmAttrType.get_or("stmAttrType", ACL_ERROR_RT_PARAM_INVALID)? {
            ACL_STREAM_ATTR_FAILURE_MODE => set_failure_mode(stream, value.as_input().cast().read("value")?)?,
            ACL_STREAM_ATTR_FLOAT_OVERFLOW_CHECK => attributes.lock().checks_overflow = switch(word)?,
            ACL_STREAM_ATTR_USER_CUSTOM_TAG => attributes.lock().user_tag = word,
            ACL_STREAM_ATTR_CACHE_OP_INFO => attributes.lock().caches_operator_info = switch(word)?,
            ACL_STREAM_ATTR_PRIORITY => attributes.lock().priority = word.min(LOWEST_PRIORITY),
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetStreamAttribute(
    stream: aclrtStream,
    stmAttrType: Enum<aclrtStreamAttr>,
    value: Out<aclrtStreamAttrValue>,
) -> aclError {
    use aclrtStreamAttr::*;
    boundary("aclrtGetStreamAttribute", || {
        value.set("value", || {
            let attributes = stream::get_or_default(stream)?.attributes.lock().clone();
            let mut value = aclrtStreamAttrValue { reserve: [0; 4] };
            match stmAttrType.get_or("stmAttrType", ACL_ERROR_RT_PARAM_INVALID)? {
                ACL_STREAM_ATTR_FAILURE_MODE => value.failureMode = attributes.stops_on_failure.into(),
                ACL_STREAM_ATTR_FLOAT_OVERFLOW_CHECK => value.overflowSwitch = attributes.checks_overflow.into(),
                ACL_STREAM_ATTR_USER_CUSTOM_TAG => value.userCustomTag = attributes.user_tag,
                ACL_STREAM_ATTR_CACHE_OP_INFO => value.cacheOpInfoSwitch = attributes.caches_operator_info.into(),
                ACL_STREAM_ATTR_PRIORITY => value.streamPriority = attributes.priority,
            }
            Ok(value)
        })
    })
}
