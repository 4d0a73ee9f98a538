//! Events.
//!
//! Header: acl/acl_rt.h

use std::time::Duration;

use crate::prelude::*;
use runtime::capture::events::{self, Operation, store_external};
use runtime::event::{EVENTS, Event, Kind};
use runtime::settings::WAIT_TIMEOUT;
use runtime::wait_queue::Deadline;
use runtime::{context, stream};

pub const ACL_EVENT_SYNC: u32 = 1;
pub const ACL_EVENT_CAPTURE_STREAM_PROGRESS: u32 = 2;
pub const ACL_EVENT_TIME_LINE: u32 = 8;
pub const ACL_EVENT_DEVICE_USE_ONLY: u32 = 16;
pub const ACL_EVENT_EXTERNAL: u32 = 32;
pub const ACL_EVENT_IPC: u32 = 64;
pub const ACL_EVENT_RECORD_DEFAULT: u32 = 0;
pub const ACL_EVENT_RECORD_EXTERNAL: u32 = 1;
pub const ACL_EVENT_WAIT_DEFAULT: u32 = 0;
pub const ACL_EVENT_WAIT_EXTERNAL: u32 = 1;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtEventRecordedStatus {
    ACL_EVENT_RECORDED_STATUS_NOT_READY = 0,
    ACL_EVENT_RECORDED_STATUS_COMPLETE = 1,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtEventStatus {
    ACL_EVENT_STATUS_COMPLETE = 0,
    ACL_EVENT_STATUS_NOT_READY = 1,
    ACL_EVENT_STATUS_RESERVED = 2,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtEventWaitStatus {
    ACL_EVENT_WAIT_STATUS_COMPLETE = 0,
    ACL_EVENT_WAIT_STATUS_NOT_READY = 1,
    ACL_EVENT_WAIT_STATUS_RESERVED = 65535,
}

fn create(event: Out<aclrtEvent>, kind: Kind, flags: u32) -> Result<()> {
    event.set("event", || Ok(Event::create(context::current()?, kind, flags)? as aclrtEvent))
}

/// An event with a timestamp. A stream may wait for it once it has been recorded.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtCreateEvent(event: Out<aclrtEvent>) -> aclError {
    boundary("aclrtCreateEvent", || create(event, Kind::Plain, ACL_EVENT_SYNC | ACL_EVENT_TIME_LINE))
}

/// With `ACL_EVENT_SYNC`, a latch: a wait holds its stream until a record sets it, and a reset clears it.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtCreateEventWithFlag(event: Out<aclrtEvent>, flag: u32) -> aclError {
    boundary("aclrtCreateEventWithFlag", || create(event, Kind::Flagged, flag))
}

/// Each wait is for the record that came before it, and passes if there was none.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtCreateEventExWithFlag(event: Out<aclrtEvent>, flag: u32) -> aclError {
    boundary("aclrtCreateEventExWithFlag", || create(event, Kind::Ex, flag))
}

/// Never blocks. Queued records and waits still complete.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtDestroyEvent(event: aclrtEvent) -> aclError {
    boundary("aclrtDestroyEvent", || EVENTS.remove(event).map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtRecordEvent(event: aclrtEvent, stream: aclrtStream) -> aclError {
    boundary("aclrtRecordEvent", || events::record(&EVENTS.get(event)?, &stream::for_submission(stream)?))
}

/// `ACL_EVENT_RECORD_EXTERNAL` is for a stream that is being captured.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtRecordEventWithFlag(event: aclrtEvent, stream: aclrtStream, flag: u32) -> aclError {
    boundary("aclrtRecordEventWithFlag", || {
        let (event, stream) = (EVENTS.get(event)?, stream::for_submission(stream)?);
        if is_external(flag)? {
            store_external(&event, &stream, Operation::Record)
        } else {
            events::record(&event, &stream)
        }
    })
}

fn is_external(flag: u32) -> Result<bool> {
    require!(flag <= ACL_EVENT_RECORD_EXTERNAL, ACL_ERROR_RT_PARAM_INVALID, "flag {flag} is unknown");
    Ok(flag == ACL_EVENT_RECORD_EXTERNAL)
}

/// Clears a latch in stream order.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtResetEvent(event: aclrtEvent, stream: aclrtStream) -> aclError {
    boundary("aclrtResetEvent", || events::reset(&EVENTS.get(event)?, &stream::for_submission(stream)?))
}

/// Holds the stream, for as long as `aclrtSetOpWaitTimeout` allows.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtStreamWaitEvent(stream: aclrtStream, event: aclrtEvent) -> aclError {
    boundary("aclrtStreamWaitEvent", || {
        events::wait(&EVENTS.get(event)?, &stream::for_submission(stream)?, WAIT_TIMEOUT.get())
    })
}

/// The timeout of a wait on a stream, where 0 is for ever.
pub(super) fn seconds(timeout: u32) -> Option<Duration> {
    (timeout > 0).then(|| Duration::from_secs(timeout.into()))
}

/// `timeout` is in seconds, and 0 is for ever. Expiry fails the task.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtStreamWaitEventWithTimeout(stream: aclrtStream, event: aclrtEvent, timeout: i32) -> aclError {
    boundary("aclrtStreamWaitEventWithTimeout", || {
        let event = EVENTS.get(event)?;
        require!(timeout >= 0, ACL_ERROR_RT_PARAM_INVALID, "timeout {timeout} is negative");
        events::wait(&event, &stream::for_submission(stream)?, seconds(timeout as u32))
    })
}

/// `timeout` is in seconds, and 0 is for ever. `ACL_EVENT_WAIT_EXTERNAL` is for a stream that is being captured.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtStreamWaitEventWithFlag(
    stream: aclrtStream,
    event: aclrtEvent,
    timeout: u32,
    flag: u32,
) -> aclError {
    boundary("aclrtStreamWaitEventWithFlag", || {
        require!(
            flag != ACL_EVENT_WAIT_EXTERNAL || timeout == 0,
            ACL_ERROR_INVALID_PARAM,
            "an external wait takes no timeout"
        );
        let (event, stream) = (EVENTS.get(event)?, stream::for_submission(stream)?);
        match is_external(flag)? {
            true => store_external(&event, &stream, Operation::Wait),
            false => events::wait(&event, &stream, seconds(timeout)),
        }
    })
}

/// Waits for the latest record, if there is one.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSynchronizeEvent(event: aclrtEvent) -> aclError {
    boundary("aclrtSynchronizeEvent", || EVENTS.get(event)?.synchronize(Deadline::NEVER))
}

/// `timeout` is -1, or a positive number of milliseconds.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSynchronizeEventWithTimeout(event: aclrtEvent, timeout: i32) -> aclError {
    boundary("aclrtSynchronizeEventWithTimeout", || EVENTS.get(event)?.synchronize(Deadline::for_synchronize(timeout)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtQueryEventStatus(event: aclrtEvent, status: Out<aclrtEventRecordedStatus>) -> aclError {
    boundary("aclrtQueryEventStatus", || {
        status.set("status", || match EVENTS.get(event)?.is_complete()? {
            true => Ok(aclrtEventRecordedStatus::ACL_EVENT_RECORDED_STATUS_COMPLETE),
            false => Ok(aclrtEventRecordedStatus::ACL_EVENT_RECORDED_STATUS_NOT_READY),
        })
    })
}

/// The older query, which refuses Ex events.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtQueryEvent(event: aclrtEvent, status: Out<aclrtEventStatus>) -> aclError {
    boundary("aclrtQueryEvent", || {
        status.set("status", || {
            let event = EVENTS.get(event)?;
            event.refuse_ex()?;
            match event.is_complete()? {
                true => Ok(aclrtEventStatus::ACL_EVENT_STATUS_COMPLETE),
                false => Ok(aclrtEventStatus::ACL_EVENT_STATUS_NOT_READY),
            }
        })
    })
}

/// Whether all queued waits have passed. Refuses Ex events.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtQueryEventWaitStatus(event: aclrtEvent, status: Out<aclrtEventWaitStatus>) -> aclError {
    boundary("aclrtQueryEventWaitStatus", || {
        status.set("status", || {
            let event = EVENTS.get(event)?;
            event.refuse_ex()?;
            match event.has_queued_waits() {
                true => Ok(aclrtEventWaitStatus::ACL_EVENT_WAIT_STATUS_NOT_READY),
                false => Ok(aclrtEventWaitStatus::ACL_EVENT_WAIT_STATUS_COMPLETE),
            }
        })
    })
}

/// Milliseconds between two executed records. It does not wait for them.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtEventElapsedTime(ms: Out<f32>, startEvent: aclrtEvent, endEvent: aclrtEvent) -> aclError {
    boundary("aclrtEventElapsedTime", || ms.set("ms", || EVENTS.get(endEvent)?.millis_since(&*EVENTS.get(startEvent)?)))
}

/// Microseconds from boot to the latest record.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtEventGetTimestamp(event: aclrtEvent, timestamp: Out<u64>) -> aclError {
    boundary("aclrtEventGetTimestamp", || {
        timestamp.set("timestamp", || Ok(EVENTS.get(event)?.time()?.as_micros() as u64))
    })
}

/// Inferred: a serial number in the process.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetEventId(event: aclrtEvent, eventId: Out<u32>) -> aclError {
    boundary("aclrtGetEventId", || eventId.set("eventId", || Ok(EVENTS.get(event)?.id)))
}
