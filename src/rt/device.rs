//! Opening and closing devices, their ids, and access between them.
//!
//! Header: acl/acl_rt.h

use crate::prelude::*;
use runtime::device::Device;
use runtime::machine::{RunMode, device, machine};
use runtime::setup::{self, Transition};
use runtime::wait_queue::Deadline;
use runtime::{context, lifecycle, stream};

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtRunMode {
    ACL_DEVICE = 0,
    ACL_HOST = 1,
}

#[repr(i32)]
#[derive(Clone, Copy)]
pub enum aclrtDeviceState {
    ACL_RT_DEVICE_STATE_SET_PRE = 0,
    ACL_RT_DEVICE_STATE_SET_POST = 1,
    ACL_RT_DEVICE_STATE_RESET_PRE = 2,
    ACL_RT_DEVICE_STATE_RESET_POST = 3,
}

sys::callback::arguments!(aclrtDeviceState);

pub type aclrtDeviceStateCallback = Option<extern "C" fn(deviceId: i32, state: aclrtDeviceState, args: *mut c_void)>;

/// Makes the device's default context the thread's current one. Calls are counted for the whole process.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetDevice(deviceId: i32) -> aclError {
    boundary("aclrtSetDevice", || setup::set_device(device(deviceId)?).map(drop))
}

/// Undoes one `aclrtSetDevice`. The last waits for queued work, and destroys the default context and all that it owns.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtResetDevice(deviceId: i32) -> aclError {
    boundary("aclrtResetDevice", || setup::reset_device(device(deviceId)?, false))
}

/// Undoes every `aclrtSetDevice`, and gives up on streams that are stuck in a wait.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtResetDeviceForce(deviceId: i32) -> aclError {
    boundary("aclrtResetDeviceForce", || setup::reset_device(device(deviceId)?, true))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetDevice(deviceId: Out<i32>) -> aclError {
    boundary("aclrtGetDevice", || {
        deviceId.set("deviceId", || match lifecycle::default_device().filter(|_| context::peek().is_none()) {
            Some(default) => Ok(default as i32),
            None => Ok(context::current()?.device.id as i32),
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetDeviceCount(count: Out<u32>) -> aclError {
    boundary("aclrtGetDeviceCount", || count.set("count", || machine()?.device_count()))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetRunMode(runMode: Out<aclrtRunMode>) -> aclError {
    boundary("aclrtGetRunMode", || {
        runMode.set("runMode", || match machine()?.run_mode {
            RunMode::Host => Ok(aclrtRunMode::ACL_HOST),
            RunMode::Device => Ok(aclrtRunMode::ACL_DEVICE),
        })
    })
}

/// Waits for all streams of the current context.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSynchronizeDevice() -> aclError {
    boundary("aclrtSynchronizeDevice", || stream::synchronize_all(&*context::current()?, Deadline::NEVER))
}

/// `timeout` is -1, or a positive number of milliseconds.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSynchronizeDeviceWithTimeout(timeout: i32) -> aclError {
    boundary("aclrtSynchronizeDeviceWithTimeout", || {
        let deadline = Deadline::for_synchronize(timeout)?;
        stream::synchronize_all(&*context::current()?, deadline)
    })
}

/// Aborts every stream of the device, and waits up to `timeout` ms (0 is for ever) for the running tasks to stop.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtDeviceTaskAbort(deviceId: i32, timeout: u32) -> aclError {
    boundary("aclrtDeviceTaskAbort", || {
        let streams = stream::on_device(device(deviceId)?);
        let cause = Error::new(ACL_ERROR_RT_DEVICE_TASK_ABORT, format!("the tasks of device {deviceId} were aborted"));
        streams.iter().for_each(|stream| stream.abort(cause.clone()));
        let deadline = if timeout == 0 {
            Deadline::NEVER
        } else {
            Deadline::after(std::time::Duration::from_millis(timeout.into()))
        };
        let has_stopped = streams.iter().all(|stream| stream.await_abort(deadline));
        require!(has_stopped, ACL_ERROR_RT_WAIT_TIMEOUT, "a task is still running after {timeout} ms");
        Ok(())
    })
}

/// A NULL callback removes the one of that name.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtRegDeviceStateCallback(
    regName: In<c_char>,
    callback: aclrtDeviceStateCallback,
    args: *mut c_void,
) -> aclError {
    let args = args as usize;
    let state = |transition| match transition {
        Transition::BeforeSet => aclrtDeviceState::ACL_RT_DEVICE_STATE_SET_PRE,
        Transition::AfterSet => aclrtDeviceState::ACL_RT_DEVICE_STATE_SET_POST,
        Transition::BeforeReset => aclrtDeviceState::ACL_RT_DEVICE_STATE_RESET_PRE,
        Transition::AfterReset => aclrtDeviceState::ACL_RT_DEVICE_STATE_RESET_POST,
    };
    boundary("aclrtRegDeviceStateCallback", || {
        let watcher = callback.map(|callback| {
            move |(id, transition)| callback.call_back((id as i32, state(transition), args as *mut c_void))
        });
        setup::CALLBACKS.set(regName.c_str("regName")?.to_bytes().into(), watcher);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetLogicDevIdByUserDevId(userDevid: i32, logicDevId: Out<i32>) -> aclError {
    boundary("aclrtGetLogicDevIdByUserDevId", || logicDevId.set("logicDevId", || logical_id(userDevid)))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetUserDevIdByLogicDevId(logicDevId: i32, userDevid: Out<i32>) -> aclError {
    boundary("aclrtGetUserDevIdByLogicDevId", || userDevid.set("userDevid", || user_id(logicDevId)))
}

/// In spite of its name, it takes a user id.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetPhyDevIdByLogicDevId(logicDevId: i32, phyDevId: Out<i32>) -> aclError {
    boundary("aclrtGetPhyDevIdByLogicDevId", || phyDevId.set("phyDevId", || logical_id(logicDevId)))
}

/// In spite of its name, it gives a user id.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetLogicDevIdByPhyDevId(phyDevId: i32, logicDevId: Out<i32>) -> aclError {
    boundary("aclrtGetLogicDevIdByPhyDevId", || logicDevId.set("logicDevId", || user_id(phyDevId)))
}

fn logical_id(user_id: i32) -> Result<i32> {
    Ok(device(user_id)?.logical_id as i32)
}

fn user_id(logical_id: i32) -> Result<i32> {
    let found = machine()?.devices.iter().find(|device| device.logical_id as i32 == logical_id);
    let hidden = || Error::new(ACL_ERROR_RT_INVALID_DEVICEID, format!("logical device {logical_id} is not visible"));
    found.map(|device| device.id as i32).ok_or_else(hidden)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtDeviceCanAccessPeer(canAccessPeer: Out<i32>, deviceId: i32, peerDeviceId: i32) -> aclError {
    boundary("aclrtDeviceCanAccessPeer", || {
        canAccessPeer.set("canAccessPeer", || pair(deviceId, peerDeviceId).map(|_| 1))
    })
}

/// Lets the current device reach the peer. A copy between two devices needs it both ways.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtDeviceEnablePeerAccess(peerDeviceId: i32, flags: u32) -> aclError {
    boundary("aclrtDeviceEnablePeerAccess", || {
        require!(flags == 0, ACL_ERROR_FEATURE_UNSUPPORTED, "flags is {flags}, and must be 0");
        set_peer_access(peerDeviceId, true)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtDeviceDisablePeerAccess(peerDeviceId: i32) -> aclError {
    boundary("aclrtDeviceDisablePeerAccess", || set_peer_access(peerDeviceId, false))
}

/// `status` is 1 if the device may reach the peer, else 0.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtDevicePeerAccessStatus(deviceId: i32, peerDeviceId: i32, status: Out<i32>) -> aclError {
    boundary("aclrtDevicePeerAccessStatus", || {
        status.set("status", || pair(deviceId, peerDeviceId).map(|[own, peer]| own.reaches(peer).into()))
    })
}

fn set_peer_access(peer: i32, enabled: bool) -> Result<()> {
    pair(context::current()?.device.id as i32, peer).map(|[own, peer]| own.set_peer_access(peer, enabled))
}

fn pair(own: i32, peer: i32) -> Result<[&'static Device; 2]> {
    require!(own != peer, ACL_ERROR_INVALID_PARAM, "device {own} cannot be its own peer");
    Ok([device(own)?, device(peer)?])
}
