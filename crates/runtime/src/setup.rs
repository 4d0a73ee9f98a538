//! Setting and resetting devices, and creating and destroying contexts.

use std::sync::Arc;

use super::callback_set::CallbackSet;
use super::context::{self, Context, DrainPolicy};
use super::device::Device;
use super::stream::{self, Stream};
use super::table::Handle;
use super::{memory, queue};
use error::{Result, require};

#[derive(Clone, Copy)]
pub enum Transition {
    BeforeSet,
    AfterSet,
    BeforeReset,
    AfterReset,
}

/// The program's device state callbacks, by name. Each gets the device's user id.
pub static CALLBACKS: CallbackSet<Vec<u8>, (u32, Transition)> = CallbackSet::new();

/// Counts one more use of the default context, and makes it the caller's.
pub fn set_device(device: &'static Device) -> Result<Arc<Context>> {
    CALLBACKS.call((device.id, Transition::BeforeSet));
    let mut usage = device.usage.lock();
    let is_first = usage.default_context.is_none();
    let context = usage.default_context.map_or_else(|| new_context(device, true), context::get)?;
    usage.default_context = Some(context.handle);
    usage.contexts += usize::from(is_first);
    usage.times_set += 1;
    drop(usage);
    context.make_current();
    if is_first {
        report_default_stream(&context);
    }
    CALLBACKS.call((device.id, Transition::AfterSet));
    Ok(context)
}

/// Makes the default context the caller's. It counts as a `set_device` only if that context does not exist yet.
pub fn use_default_context(device: &'static Device) -> Result<()> {
    let present = device.usage.lock().default_context.map(context::get);
    present.unwrap_or_else(|| set_device(device)).map(|context| context.make_current())
}

/// Undoes one `set_device`, or all of them when forced. The last one tears the default context down.
pub fn reset_device(device: &Device, force: bool) -> Result<()> {
    stream::on_device(device).iter().try_for_each(|stream| stream.refuse_if_held_by_caller())?;
    let mut usage = device.usage.lock();
    require!(
        usage.times_set > 0,
        ACL_ERROR_RT_CONTEXT_RELEASE_ERROR,
        "device {} is not set: each reset needs an aclrtSetDevice of its own",
        device.id
    );
    usage.times_set = if force { 0 } else { usage.times_set - 1 };
    let last = if usage.times_set == 0 { usage.default_context.take() } else { None };
    drop(usage);
    CALLBACKS.call((device.id, Transition::BeforeReset));
    if let Some(handle) = last {
        release(&*context::get(handle)?, if force { DrainPolicy::WhileRunning } else { DrainPolicy::Endless });
    }
    CALLBACKS.call((device.id, Transition::AfterReset));
    Ok(())
}

/// The new context becomes the caller's.
pub fn create_context(device: &'static Device) -> Result<Arc<Context>> {
    let context = new_context(device, false)?;
    device.usage.lock().contexts += 1;
    context.make_current();
    report_default_stream(&context);
    Ok(context)
}

pub fn destroy_context(handle: impl Handle) -> Result<()> {
    let context = context::get(handle)?;
    require!(!context.is_default, ACL_ERROR_RT_CONTEXT_NULL, "a default context is released by aclrtResetDevice only");
    stream::of_context(&context).iter().try_for_each(|stream| stream.refuse_if_held_by_caller())?;
    require!(context.begin_closing(), ACL_ERROR_RT_CONTEXT_NULL, "the context is already being destroyed");
    release(&context, DrainPolicy::Endless);
    Ok(())
}

fn new_context(device: &'static Device, is_default: bool) -> Result<Arc<Context>> {
    sys::fork::mark_in_use();
    let slot = device.streams.claim(1)?;
    Ok(Context::create(device, is_default, |context| Stream::register(context, slot, 0, 0).handle))
}

fn report_default_stream(context: &Context) {
    stream::CALLBACKS.call((context.default_stream(), stream::Transition::Created));
}

/// Tears the context down. The last context of a device takes the device's queues, memory and settings with it.
fn release(context: &Context, policy: DrainPolicy) {
    context.tear_down(policy);
    let device = context.device;
    let mut usage = device.usage.lock();
    usage.contexts -= 1;
    if usage.contexts == 0 {
        queue::release_device(device);
        memory::release_device(device);
        device.reset_settings();
    }
}
