//! Callbacks and host functions.
//!
//! Header: acl/acl_rt.h

use std::sync::Arc;

use crate::prelude::*;
use runtime::callback::{self, Calls, Function};
use runtime::stream;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtCallbackBlockType {
    ACL_CALLBACK_NO_BLOCK = 0,
    ACL_CALLBACK_BLOCK = 1,
}

pub type aclrtCallback = Option<extern "C" fn(userData: *mut c_void)>;
pub type aclrtHostFunc = Option<extern "C" fn(args: *mut c_void)>;

fn bind(function: extern "C" fn(*mut c_void), data: *mut c_void) -> Function {
    let data = data as usize;
    Arc::new(move || function.call_back((data as *mut c_void,)))
}

/// Names the thread, by its `pthread_t`, whose `aclrtProcessReport` runs the stream's callbacks.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSubscribeReport(threadId: u64, stream: aclrtStream) -> aclError {
    boundary("aclrtSubscribeReport", || {
        callback::subscribe(threadId, &*stream::get_or_default(stream)?, Calls::Callbacks)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtUnSubscribeReport(threadId: u64, stream: aclrtStream) -> aclError {
    boundary("aclrtUnSubscribeReport", || callback::unsubscribe(threadId, &*stream::get_or_default(stream)?))
}

/// Waits up to `timeout` ms (-1 is for ever) for callbacks that are due on this thread, and runs them.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtProcessReport(timeout: i32) -> aclError {
    boundary("aclrtProcessReport", || callback::process(timeout))
}

/// Queues a call for the subscribed thread. `ACL_CALLBACK_BLOCK` holds the stream until it returns.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtLaunchCallback(
    function: aclrtCallback,
    userData: *mut c_void,
    blockType: Enum<aclrtCallbackBlockType>,
    stream: aclrtStream,
) -> aclError {
    boundary("aclrtLaunchCallback", || {
        let blocks = blockType.get("blockType")? == aclrtCallbackBlockType::ACL_CALLBACK_BLOCK;
        let function = function.ok_or_else(|| Error::rt_invalid_param("the callback must not be NULL"))?;
        callback::launch_callback(&stream::for_submission(stream)?, bind(function, userData), blocks)
    })
}

/// Queues a call that holds the stream and needs no subscription. A context runs these one at a time.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtLaunchHostFunc(stream: aclrtStream, function: aclrtHostFunc, args: *mut c_void) -> aclError {
    boundary("aclrtLaunchHostFunc", || {
        let function = function.ok_or_else(|| Error::null("the function"))?;
        callback::launch_host_function(&stream::for_submission(stream)?, bind(function, args))
    })
}

/// Inferred: the stream's host functions then run in this thread's `aclrtProcessHostFunc`.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSubscribeHostFunc(hostFuncThreadId: u64, exeStream: aclrtStream) -> aclError {
    boundary("aclrtSubscribeHostFunc", || {
        callback::subscribe(hostFuncThreadId, &*stream::get_or_default(exeStream)?, Calls::HostFunctions)
    })
}

/// Inferred: as `aclrtUnSubscribeReport`.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtUnSubscribeHostFunc(hostFuncThreadId: u64, exeStream: aclrtStream) -> aclError {
    boundary("aclrtUnSubscribeHostFunc", || {
        callback::unsubscribe(hostFuncThreadId, &*stream::get_or_default(exeStream)?)
    })
}

/// Inferred: as `aclrtProcessReport`.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtProcessHostFunc(timeout: i32) -> aclError {
    boundary("aclrtProcessHostFunc", || callback::process(timeout))
}
