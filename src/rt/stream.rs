//! Making, awaiting and ending streams. Unless a function says otherwise, NULL is the current context's default stream.
//!
//! Header: acl/acl_rt.h

use parking_lot::Mutex;

use crate::prelude::*;
use runtime::context::{self, DrainPolicy};
use runtime::stream::{self, Stream, Transition};
use runtime::wait_queue::Deadline;

pub const ACL_STREAM_FAST_LAUNCH: u32 = 1;
pub const ACL_STREAM_FAST_SYNC: u32 = 2;
pub const ACL_STREAM_PERSISTENT: u32 = 4;
pub const ACL_STREAM_HUGE: u32 = 8;
pub const ACL_STREAM_CPU_SCHEDULE: u32 = 16;
pub const ACL_STREAM_DEVICE_USE_ONLY: u32 = 32;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtStreamConfigAttr {
    ACL_RT_STREAM_WORK_ADDR_PTR = 0,
    ACL_RT_STREAM_WORK_SIZE = 1,
    ACL_RT_STREAM_FLAG = 2,
    ACL_RT_STREAM_PRIORITY = 3,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtStreamState {
    ACL_RT_STREAM_STATE_CREATE_POST = 1,
    ACL_RT_STREAM_STATE_DESTROY_PRE = 2,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtStreamStatus {
    ACL_STREAM_STATUS_COMPLETE = 0,
    ACL_STREAM_STATUS_NOT_READY = 1,
    ACL_STREAM_STATUS_RESERVED = 65535,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct aclrtStreamConfigHandle {
    pub workptr: *mut c_void,
    pub workSize: usize,
    pub flag: usize,
    pub priority: u32,
}

sys::callback::arguments!(aclrtStreamState);

pub type aclrtStreamStateCallback = Option<extern "C" fn(stm: aclrtStream, state: aclrtStreamState, args: *mut c_void)>;

/// The addresses of the live configurations. Their fields are public, so they cannot be handles.
static CONFIGS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

fn create(stream: Out<aclrtStream>, priority: u32, flags: u32) -> Result<()> {
    stream.set("stream", || Ok(Stream::create(&context::current()?, priority, flags)?.handle as aclrtStream))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtCreateStream(stream: Out<aclrtStream>) -> aclError {
    boundary("aclrtCreateStream", || create(stream, 0, 0))
}

/// `priority` runs from 0, the most urgent, to 7. Unknown bits of `flag` are dropped.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtCreateStreamWithConfig(stream: Out<aclrtStream>, priority: u32, flag: u32) -> aclError {
    boundary("aclrtCreateStreamWithConfig", || create(stream, priority, flag))
}

/// Inferred: takes the priority and flags of the configuration, and needs no work memory.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtCreateStreamV2(stream: Out<aclrtStream>, handle: In<aclrtStreamConfigHandle>) -> aclError {
    boundary("aclrtCreateStreamV2", || {
        handle.read("handle").and_then(|config| create(stream, config.priority, config.flag as u32))
    })
}

/// Inferred: all fields start at zero.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtCreateStreamConfigHandle() -> *mut aclrtStreamConfigHandle {
    boundary_or("aclrtCreateStreamConfigHandle", std::ptr::null_mut(), || {
        let config = aclrtStreamConfigHandle { workptr: std::ptr::null_mut(), workSize: 0, flag: 0, priority: 0 };
        let config = Box::into_raw(Box::new(config));
        CONFIGS.lock().push(config as usize);
        Ok(config)
    })
}

/// Inferred: frees a configuration that `aclrtCreateStreamConfigHandle` made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aclrtDestroyStreamConfigHandle(handle: *mut aclrtStreamConfigHandle) -> aclError {
    boundary("aclrtDestroyStreamConfigHandle", || {
        let (address, mut configs) = (address_of(handle, "handle")?, CONFIGS.lock());
        let index = configs.iter().position(|&live| live == address);
        configs.swap_remove(
            index.ok_or_else(|| Error::invalid_param(format!("{address:#x} is not a live stream configuration")))?,
        );
        // SAFETY: it came from `Box::into_raw`, and has just left the list of live ones.
        drop(unsafe { Box::from_raw(handle) });
        Ok(())
    })
}

/// Inferred: `valueSize` must be the size of the field.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetStreamConfigOpt(
    handle: Out<aclrtStreamConfigHandle>,
    attr: Enum<aclrtStreamConfigAttr>,
    attrValue: In<c_void>,
    valueSize: usize,
) -> aclError {
    use aclrtStreamConfigAttr::*;
    boundary("aclrtSetStreamConfigOpt", || {
        let mut config = handle.as_input().read("handle")?;
        match attr.get("attr")? {
            ACL_RT_STREAM_WORK_ADDR_PTR => config.workptr = attrValue.sized(valueSize, "attrValue")?,
            ACL_RT_STREAM_WORK_SIZE => config.workSize = attrValue.sized(valueSize, "attrValue")?,
            ACL_RT_STREAM_FLAG => config.flag = attrValue.sized(valueSize, "attrValue")?,
            ACL_RT_STREAM_PRIORITY => config.priority = attrValue.sized(valueSize, "attrValue")?,
        }
        handle.set("handle", || Ok(config))
    })
}

fn destroy(stream: aclrtStream, policy: DrainPolicy) -> Result<()> {
    stream::for_submission(address_of(stream, "stream")?)?.destroy(policy)
}

/// Waits for its work first. Its context must be current, and NULL is refused.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtDestroyStream(stream: aclrtStream) -> aclError {
    boundary("aclrtDestroyStream", || destroy(stream, DrainPolicy::Endless))
}

/// Abandons its work. Its context must be current, and NULL is refused.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtDestroyStreamForce(stream: aclrtStream) -> aclError {
    boundary("aclrtDestroyStreamForce", || destroy(stream, DrainPolicy::None))
}

/// Waits for all earlier tasks, and returns the first of their errors, once.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSynchronizeStream(stream: aclrtStream) -> aclError {
    boundary("aclrtSynchronizeStream", || stream::get_or_default(stream)?.synchronize(Deadline::NEVER))
}

/// `timeout` is -1, or a positive number of milliseconds. The work goes on after it expires.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSynchronizeStreamWithTimeout(stream: aclrtStream, timeout: i32) -> aclError {
    boundary("aclrtSynchronizeStreamWithTimeout", || {
        let deadline = Deadline::for_synchronize(timeout)?;
        stream::get_or_default(stream)?.synchronize(deadline)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtStreamQuery(stream: aclrtStream, status: Out<aclrtStreamStatus>) -> aclError {
    boundary("aclrtStreamQuery", || {
        status.set("status", || match stream::get_or_default(stream)?.query()? {
            true => Ok(aclrtStreamStatus::ACL_STREAM_STATUS_COMPLETE),
            false => Ok(aclrtStreamStatus::ACL_STREAM_STATUS_NOT_READY),
        })
    })
}

fn abort(stream: aclrtStream) -> Result<()> {
    let stream = stream::get_or_default(stream)?;
    stream.abort(Error::new(ACL_ERROR_RT_STREAM_ABORT, format!("stream {} was aborted", stream.id)));
    stream.await_abort(Deadline::NEVER);
    Ok(())
}

/// Stops the running task and drops the queued ones. The stream stays usable.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtStreamAbort(stream: aclrtStream) -> aclError {
    boundary("aclrtStreamAbort", || abort(stream))
}

/// Inferred: the same as `aclrtStreamAbort`.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtStreamStop(stream: aclrtStream) -> aclError {
    boundary("aclrtStreamStop", || abort(stream))
}

/// Drops the tasks that a persistent stream has stored.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtPersistentTaskClean(stream: aclrtStream) -> aclError {
    boundary("aclrtPersistentTaskClean", || stream::get(stream)?.drop_stored_tasks())
}

/// Inferred: the id of the task that this thread submitted last, as exception callbacks report it.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetThreadLastTaskId(taskId: Out<u32>) -> aclError {
    boundary("aclrtGetThreadLastTaskId", || taskId.set("taskId", || Ok(stream::last_task_id())))
}

/// A NULL callback removes the one of that name.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtRegStreamStateCallback(
    regName: In<c_char>,
    callback: aclrtStreamStateCallback,
    args: *mut c_void,
) -> aclError {
    let args = args as usize;
    let state = |transition| match transition {
        Transition::Created => aclrtStreamState::ACL_RT_STREAM_STATE_CREATE_POST,
        Transition::Destroying => aclrtStreamState::ACL_RT_STREAM_STATE_DESTROY_PRE,
    };
    boundary("aclrtRegStreamStateCallback", || {
        let watcher = callback.map(|callback| {
            move |(handle, transition)| {
                callback.call_back((handle as aclrtStream, state(transition), args as *mut c_void))
            }
        });
        stream::CALLBACKS.set(regName.c_str("regName")?.to_bytes().into(), watcher);
        Ok(())
    })
}
