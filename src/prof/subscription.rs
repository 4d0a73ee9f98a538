//! Model subscription, and the readers of the records that it writes. `opInfo` is a whole number of records.
//!
//! Header: acl/acl_prof.h

use std::mem::offset_of;
use std::os::fd::RawFd;
use std::ptr::{null, null_mut};

use super::aclprofAicoreMetrics;
use crate::prelude::*;
use inspect::profile::subscription::{self, Record};
use models::manager::registry;
use runtime::table::Table;

pub const ACL_PROF_MAX_OP_NAME_LEN: i32 = 257;
pub const ACL_PROF_MAX_OP_TYPE_LEN: i32 = 65;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclprofSubscribeOpFlag {
    ACL_SUBSCRIBE_OP = 0,
    ACL_SUBSCRIBE_SUBGRAPH = 1,
    ACL_SUBSCRIBE_OP_THREAD = 2,
    ACL_SUBSCRIBE_NONE = 255,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclprofSubscribeOpAttri {
    ACL_SUBSCRIBE_ATTRI_THREADID = 0,
    ACL_SUBSCRIBE_ATTRI_NONE = 1,
}

pub struct aclprofSubscribeConfig;

/// The descriptor, and whether times are wanted.
static CONFIGS: Table<(RawFd, bool)> = Table::new("subscription configuration", ACL_ERROR_INVALID_PARAM);

/// `fd` points to the `int` descriptor to write to. With a `timeInfoSwitch` of 0 nothing is written.
///
/// Inferred: the descriptor is read at this call.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofCreateSubscribeConfig(
    timeInfoSwitch: i8,
    aicoreMetrics: Enum<aclprofAicoreMetrics>,
    fd: Out<c_void>,
) -> *mut aclprofSubscribeConfig {
    boundary_or("aclprofCreateSubscribeConfig", null_mut(), || {
        aicoreMetrics.get("aicoreMetrics")?;
        Ok(CONFIGS.create((fd.cast::<RawFd>().as_input().read("fd")?, timeInfoSwitch != 0)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclprofDestroySubscribeConfig(profSubscribeConfig: *const aclprofSubscribeConfig) -> aclError {
    boundary("aclprofDestroySubscribeConfig", || CONFIGS.remove(profSubscribeConfig).map(drop))
}

/// After each run of the model, a record for each operator is written to the descriptor.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofModelSubscribe(modelId: u32, profSubscribeConfig: *const aclprofSubscribeConfig) -> aclError {
    boundary("aclprofModelSubscribe", || {
        let (descriptor, wants_times) = *CONFIGS.get(profSubscribeConfig)?;
        registry::get(modelId).map_err(|error| error.with_code(ACL_ERROR_INVALID_MODEL_ID))?;
        inspect::profile::subscribe(modelId, descriptor, wants_times)
    })
}

/// Inferred: the last model that writes to a descriptor closes it, so that a reader sees the end.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofModelUnSubscribe(modelId: u32) -> aclError {
    boundary("aclprofModelUnSubscribe", || subscription::unsubscribe(modelId))
}

fn record(info: In<c_void>, length: usize, index: u32) -> Result<Record> {
    Record::at(info.cast::<u8>().slice(length, "opInfo")?, index as usize)
}

/// Inferred: it is the size of one record.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofGetOpDescSize(opDescSize: Out<usize>) -> aclError {
    boundary("aclprofGetOpDescSize", || opDescSize.set("opDescSize", || Ok(size_of::<Record>())))
}

/// Inferred: a length that is no whole number of records is refused.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofGetOpNum(opInfo: In<c_void>, opInfoLen: usize, opNumber: Out<u32>) -> aclError {
    boundary("aclprofGetOpNum", || {
        let size = size_of::<Record>();
        require!(
            opInfoLen.is_multiple_of(size),
            ACL_ERROR_INVALID_PARAM,
            "opInfoLen is {opInfoLen}, and a record has {size} bytes"
        );
        record(opInfo, opInfoLen, 0)?;
        opNumber.set("opNumber", || Ok((opInfoLen / size) as u32))
    })
}

/// Inferred: the length counts the final zero.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofGetOpNameLen(
    opInfo: In<c_void>,
    opInfoLen: usize,
    index: u32,
    opNameLen: Out<usize>,
) -> aclError {
    boundary("aclprofGetOpNameLen", || {
        opNameLen.set("opNameLen", || Ok(record(opInfo, opInfoLen, index)?.name().count_bytes() + 1))
    })
}

/// Inferred: a buffer that is too short is refused.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofGetOpName(
    opInfo: In<c_void>,
    opInfoLen: usize,
    index: u32,
    opName: Out<c_char>,
    opNameLen: usize,
) -> aclError {
    boundary("aclprofGetOpName", || {
        let record = record(opInfo, opInfoLen, index)?;
        opName.write_text(record.name().to_bytes(), opNameLen, "opName", ACL_ERROR_INVALID_PARAM)
    })
}

/// Inferred: the length counts the final zero.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofGetOpTypeLen(
    opInfo: In<c_void>,
    opInfoLen: usize,
    index: u32,
    opTypeLen: Out<usize>,
) -> aclError {
    boundary("aclprofGetOpTypeLen", || {
        opTypeLen.set("opTypeLen", || Ok(record(opInfo, opInfoLen, index)?.op_type().count_bytes() + 1))
    })
}

/// Inferred: a buffer that is too short is refused.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofGetOpType(
    opInfo: In<c_void>,
    opInfoLen: usize,
    index: u32,
    opType: Out<c_char>,
    opTypeLen: usize,
) -> aclError {
    boundary("aclprofGetOpType", || {
        let record = record(opInfo, opInfoLen, index)?;
        opType.write_text(record.op_type().to_bytes(), opTypeLen, "opType", ACL_ERROR_INVALID_PARAM)
    })
}

/// Inferred: it is in nanoseconds of the monotonic clock, and 0 on failure.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofGetOpStart(opInfo: In<c_void>, opInfoLen: usize, index: u32) -> u64 {
    boundary_or("aclprofGetOpStart", 0, || Ok(record(opInfo, opInfoLen, index)?.start))
}

/// Inferred: it is in nanoseconds of the monotonic clock, and 0 on failure.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofGetOpEnd(opInfo: In<c_void>, opInfoLen: usize, index: u32) -> u64 {
    boundary_or("aclprofGetOpEnd", 0, || Ok(record(opInfo, opInfoLen, index)?.end))
}

/// Inferred: it is in nanoseconds, and 0 on failure.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofGetOpDuration(opInfo: In<c_void>, opInfoLen: usize, index: u32) -> u64 {
    boundary_or("aclprofGetOpDuration", 0, || {
        record(opInfo, opInfoLen, index).map(|op| op.end.saturating_sub(op.start))
    })
}

/// Inferred: it is 0, which is no model's id, on failure.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofGetModelId(opInfo: In<c_void>, opInfoLen: usize, index: u32) -> usize {
    boundary_or("aclprofGetModelId", 0, || Ok(record(opInfo, opInfoLen, index)?.model as usize))
}

/// Inferred: every record is an `ACL_SUBSCRIBE_OP`, and a failure gives `ACL_SUBSCRIBE_NONE`.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofGetOpFlag(opInfo: In<c_void>, opInfoLen: usize, index: u32) -> aclprofSubscribeOpFlag {
    use aclprofSubscribeOpFlag::*;
    boundary_or("aclprofGetOpFlag", ACL_SUBSCRIBE_NONE, || record(opInfo, opInfoLen, index).map(|_| ACL_SUBSCRIBE_OP))
}

/// Inferred: the thread id is that of the thread that ran the model, as decimal text within `opInfo`. NULL on failure.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofGetOpAttriValue(
    opInfo: In<c_void>,
    opInfoLen: usize,
    index: u32,
    attri: Enum<aclprofSubscribeOpAttri>,
) -> *const c_char {
    boundary_or("aclprofGetOpAttriValue", null(), || {
        let is_thread = attri.get("attri")? == aclprofSubscribeOpAttri::ACL_SUBSCRIBE_ATTRI_THREADID;
        require!(is_thread, ACL_ERROR_INVALID_PARAM, "attri names no attribute");
        record(opInfo, opInfoLen, index)?;
        let start = index as usize * size_of::<Record>() + offset_of!(Record, thread);
        Ok(opInfo.cast::<c_char>().slice(opInfoLen, "opInfo")?[start..].as_ptr())
    })
}
