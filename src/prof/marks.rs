//! Marks, ranges and steps. All but the steps need a started configuration with `ACL_PROF_MSPROFTX`.
//!
//! Header: acl/acl_prof.h

use std::ptr::null_mut;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::prelude::*;
use inspect::profile::marks;
use runtime::stream;
use runtime::table::Table;

const LONGEST_MESSAGE: usize = 127;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclprofStepTag {
    ACL_STEP_START = 0,
    ACL_STEP_END = 1,
}

pub struct aclprofStepInfo;

static STAMPS: Table<Mutex<String>> = Table::new("stamp", ACL_ERROR_INVALID_PARAM);
/// The current step number of each step info.
static STEPS: Table<AtomicU64> = Table::new("step info", ACL_ERROR_INVALID_PARAM);

fn message_of(stamp: *mut c_void) -> Result<String> {
    Ok(STAMPS.get(stamp)?.lock().clone())
}

/// The length may count the final zero, or not.
fn read_message(msg: In<c_char>, length: usize) -> Result<String> {
    if msg.is_null() {
        return Err(Error::null("msg"));
    }
    require!(
        length <= LONGEST_MESSAGE,
        ACL_ERROR_INVALID_PARAM,
        "msgLen is {length}, and may be at most {LONGEST_MESSAGE}"
    );
    let bytes = msg.cast::<u8>();
    let text = bytes.slice(length, "msg")?.split(|&byte| byte == 0).next().unwrap_or_default();
    Ok(String::from_utf8_lossy(text).into_owned())
}

#[unsafe(no_mangle)]
pub extern "C" fn aclprofCreateStamp() -> *mut c_void {
    boundary_or("aclprofCreateStamp", null_mut(), || Ok(STAMPS.create(Mutex::default())))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclprofDestroyStamp(stamp: *mut c_void) {
    boundary("aclprofDestroyStamp", || STAMPS.remove(stamp).map(drop));
}

/// The message has at most 127 bytes.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofSetStampTraceMessage(stamp: *mut c_void, msg: In<c_char>, msgLen: u32) -> aclError {
    boundary("aclprofSetStampTraceMessage", || {
        *STAMPS.get(stamp)?.lock() = read_message(msg, msgLen as usize)?;
        Ok(())
    })
}

/// Records an instant.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofMark(stamp: *mut c_void) -> aclError {
    boundary("aclprofMark", || marks::mark(&message_of(stamp)?))
}

/// Records an instant now, and another when the stream gets here. The message has at most 127 bytes.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofMarkEx(msg: In<c_char>, msgLen: usize, stream: aclrtStream) -> aclError {
    boundary("aclprofMarkEx", || {
        let (message, stream) = (read_message(msg, msgLen)?, stream::for_submission(stream)?);
        marks::mark(&message)?;
        marks::mark_stream(message, &stream)
    })
}

/// Opens a span, which the same thread closes with `aclprofPop`. Spans nest.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofPush(stamp: *mut c_void) -> aclError {
    boundary("aclprofPush", || marks::push(message_of(stamp)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclprofPop() -> aclError {
    boundary("aclprofPop", marks::pop)
}

/// Opens a span, which any thread may close with `aclprofRangeStop`.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofRangeStart(stamp: *mut c_void, rangeId: Out<u32>) -> aclError {
    boundary("aclprofRangeStart", || rangeId.set("rangeId", || marks::start_range(message_of(stamp)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclprofRangeStop(rangeId: u32) -> aclError {
    boundary("aclprofRangeStop", || marks::stop_range(rangeId))
}

/// Inferred: a step info only numbers the steps that are marked with it.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofCreateStepInfo() -> *mut aclprofStepInfo {
    boundary_or("aclprofCreateStepInfo", null_mut(), || Ok(STEPS.create(AtomicU64::default())))
}

/// Inferred: it undoes `aclprofCreateStepInfo`.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofDestroyStepInfo(stepinfo: *mut aclprofStepInfo) {
    boundary("aclprofDestroyStepInfo", || STEPS.remove(stepinfo).map(drop));
}

/// Inferred: it queues an instant such as "step 1 start" on the stream, and succeeds also while nothing is profiled.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofGetStepTimestamp(
    stepInfo: *mut aclprofStepInfo,
    tag: Enum<aclprofStepTag>,
    stream: aclrtStream,
) -> aclError {
    static NUMBERS: AtomicU64 = AtomicU64::new(1);
    boundary("aclprofGetStepTimestamp", || {
        let (step, stream) = (STEPS.get(stepInfo)?, stream::for_submission(stream)?);
        let edge = match tag.get("tag")? {
            aclprofStepTag::ACL_STEP_START => {
                step.store(NUMBERS.fetch_add(1, Relaxed), Relaxed);
                "start"
            }
            aclprofStepTag::ACL_STEP_END => "end",
        };
        marks::mark_stream(format!("step {} {edge}", step.load(Relaxed)), &stream)
    })
}
