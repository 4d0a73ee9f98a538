//! Core limits, and a device's free streams and events. A stream's limit overrides the device's.
//!
//! Header: acl/acl_rt.h

use std::cell::Cell;

use crate::prelude::*;
use runtime::device::Device;
use runtime::machine::device;
use runtime::settings::Core;
use runtime::{context, stream};

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtDevResLimitType {
    ACL_RT_DEV_RES_CUBE_CORE = 0,
    ACL_RT_DEV_RES_VECTOR_CORE = 1,
}

thread_local! {
    /// The handle of the stream whose limits this thread sees.
    static USED_STREAM: Cell<usize> = const { Cell::new(0) };
}

fn core(kind: Enum<aclrtDevResLimitType>) -> Result<Core> {
    Ok(match kind.get_or("type", ACL_ERROR_RT_PARAM_INVALID)? {
        aclrtDevResLimitType::ACL_RT_DEV_RES_CUBE_CORE => Core::Cube,
        aclrtDevResLimitType::ACL_RT_DEV_RES_VECTOR_CORE => Core::Vector,
    })
}

fn open_device(id: i32) -> Result<&'static Device> {
    let device = device(id)?;
    device.require_open().map(|()| device)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetDeviceResLimit(
    deviceId: i32,
    r#type: Enum<aclrtDevResLimitType>,
    value: Out<u32>,
) -> aclError {
    boundary("aclrtGetDeviceResLimit", || {
        value.set("value", || core(r#type).and_then(|core| Ok(open_device(deviceId)?.core_limit(core))))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetDeviceResLimit(deviceId: i32, r#type: Enum<aclrtDevResLimitType>, value: u32) -> aclError {
    boundary("aclrtSetDeviceResLimit", || {
        let (core, device) = (core(r#type)?, open_device(deviceId)?);
        device.core_limits.set(core, value, device.chip())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtResetDeviceResLimit(deviceId: i32) -> aclError {
    boundary("aclrtResetDeviceResLimit", || open_device(deviceId).map(|device| device.core_limits.reset()))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetStreamResLimit(
    stream: aclrtStream,
    r#type: Enum<aclrtDevResLimitType>,
    value: Out<u32>,
) -> aclError {
    boundary("aclrtGetStreamResLimit", || {
        value.set("value", || Ok(stream::get_or_default(stream)?.core_limit(core(r#type)?)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetStreamResLimit(
    stream: aclrtStream,
    r#type: Enum<aclrtDevResLimitType>,
    value: u32,
) -> aclError {
    boundary("aclrtSetStreamResLimit", || {
        let stream = stream::get_or_default(stream)?;
        stream.core_limits.set(core(r#type)?, value, stream.context.device.chip())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtResetStreamResLimit(stream: aclrtStream) -> aclError {
    boundary("aclrtResetStreamResLimit", || stream::get_or_default(stream).map(|stream| stream.core_limits.reset()))
}

/// Makes `aclrtGetResInCurrentThread` answer for this stream.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtUseStreamResInCurrentThread(stream: aclrtStream) -> aclError {
    boundary("aclrtUseStreamResInCurrentThread", || {
        stream::get_or_default(stream).map(|stream| USED_STREAM.set(stream.handle))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtUnuseStreamResInCurrentThread(stream: aclrtStream) -> aclError {
    boundary("aclrtUnuseStreamResInCurrentThread", || {
        if stream::get_or_default(stream)?.handle == USED_STREAM.get() {
            USED_STREAM.set(0);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetResInCurrentThread(r#type: Enum<aclrtDevResLimitType>, value: Out<u32>) -> aclError {
    boundary("aclrtGetResInCurrentThread", || {
        value.set("value", || {
            let (core, device) = (core(r#type)?, context::current()?.device);
            Ok(stream::get(USED_STREAM.get()).map_or(device.core_limit(core), |stream| stream.core_limit(core)))
        })
    })
}

/// The number of streams that can still be created on the current device.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetStreamAvailableNum(streamCount: Out<u32>) -> aclError {
    boundary("aclrtGetStreamAvailableNum", || {
        streamCount.set("streamCount", || Ok(context::current()?.device.streams.available() as u32))
    })
}

/// The number of free event slots on the current device.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetEventAvailNum(eventCount: Out<u32>) -> aclError {
    boundary("aclrtGetEventAvailNum", || {
        eventCount.set("eventCount", || Ok(context::current()?.device.events.available() as u32))
    })
}
