//! Contexts, which own streams and confine task failures, and each thread's current one.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use super::callback::HostFunctionThread;
use super::device::{self, Device};
use super::stream::{self, Stream};
use super::table::{Handle, Table};
use super::wait_queue::Deadline;
use super::{capture, event, kernel, lifecycle, notify};
use error::require;
use error::{ACL_ERROR_RT_CONTEXT_NULL, Error, Result};

static CONTEXTS: Table<Context> = Table::new("context", ACL_ERROR_RT_CONTEXT_NULL);

thread_local! {
    static CURRENT: Cell<usize> = const { Cell::new(0) };
}

/// How long a teardown waits for queued work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DrainPolicy {
    Endless,
    /// Gives up on a stream that is stuck in a wait.
    WhileRunning,
    None,
}

pub struct Context {
    pub handle: usize,
    pub device: &'static Device,
    /// System options, by their C value.
    pub options: Mutex<BTreeMap<i32, i64>>,
    pub(super) host_functions: HostFunctionThread,
    is_default: bool,
    default_stream: OnceCell<usize>,
    closing: AtomicBool,
    stops_on_failure: AtomicBool,
    fault: OnceCell<Error>,
}

/// The caller's context. A thread without one gets the default device's, if the configuration names one.
pub fn current() -> Result<Arc<Context>> {
    let handle = CURRENT.get();
    if let Some(context) = CONTEXTS.find(handle) {
        return Ok(context);
    }
    if let Some(id) = lifecycle::default_device() {
        return device::device(id)?.set();
    }
    let cause = match handle {
        0 => "this thread has no current context",
        _ => "this thread's context has been destroyed, or its device reset",
    };
    Err(Error::new(ACL_ERROR_RT_CONTEXT_NULL, cause)
        .with_solution("Call aclrtSetDevice or aclrtSetCurrentContext on each thread that uses the device."))
}

/// The caller's context, if it already has one.
pub fn peek() -> Option<Arc<Context>> {
    CONTEXTS.find(CURRENT.get())
}

pub fn get(handle: impl Handle) -> Result<Arc<Context>> {
    CONTEXTS.get(handle)
}

pub(super) fn on_device(device: &Device) -> Vec<Arc<Context>> {
    CONTEXTS.select(|context| context.device == device)
}

pub fn destroy(handle: impl Handle) -> Result<()> {
    let context = get(handle)?;
    require!(!context.is_default, ACL_ERROR_RT_CONTEXT_NULL, "a default context is released by aclrtResetDevice only");
    context.streams().iter().try_for_each(|stream| stream.refuse_if_held_by_caller())?;
    require!(!context.closing.swap(true, SeqCst), ACL_ERROR_RT_CONTEXT_NULL, "the context is already being destroyed");
    context.device.release(&context, DrainPolicy::Endless);
    Ok(())
}

impl Context {
    pub(super) fn new(device: &'static Device, is_default: bool) -> Result<Arc<Self>> {
        sys::fork::mark_in_use();
        let slot = device.streams.claim(1)?;
        let (_, context) = CONTEXTS.insert_with(|handle| Self {
            handle,
            device,
            options: Mutex::default(),
            host_functions: HostFunctionThread::default(),
            is_default,
            default_stream: OnceCell::new(),
            closing: AtomicBool::new(false),
            stops_on_failure: AtomicBool::new(false),
            fault: OnceCell::new(),
        });
        context.default_stream.get_or_init(|| Stream::register(&context, slot, 0, 0).handle);
        Ok(context)
    }

    pub(super) fn announce_default_stream(&self) {
        stream::CALLBACKS.call((self.default_stream(), stream::Transition::Created));
    }

    pub fn make_current(&self) {
        CURRENT.set(self.handle);
    }

    /// The handle of the stream that NULL stands for.
    pub fn default_stream(&self) -> usize {
        *self.default_stream.wait()
    }

    /// False from the start of its teardown.
    pub fn is_alive(&self) -> bool {
        !self.closing.load(SeqCst)
    }

    /// Makes an object that goes with the context. A teardown that has begun might miss it, so then it is refused.
    pub(super) fn own<T>(&self, table: &Table<T>, make: impl FnOnce(usize) -> T) -> Result<usize> {
        let (handle, _) = table.insert_with(make);
        self.require_alive().map(|()| handle).inspect_err(|_| _ = table.remove(handle))
    }

    pub(super) fn require_alive(&self) -> Result<()> {
        require!(self.is_alive(), ACL_ERROR_RT_CONTEXT_NULL, "the context is being destroyed");
        Ok(())
    }

    pub fn streams(&self) -> Vec<Arc<Stream>> {
        stream::of_context(self)
    }

    /// Waits for all its streams, and returns the first task error.
    pub fn synchronize(&self, deadline: Deadline) -> Result<()> {
        let streams = self.streams();
        streams.iter().try_for_each(|stream| stream.refuse_if_capturing())?;
        streams.iter().try_for_each(|stream| stream.wait(deadline))?;
        let outcomes: Vec<_> = streams.iter().map(|stream| stream.take_error()).collect();
        outcomes.into_iter().collect()
    }

    pub fn stops_on_failure(&self) -> bool {
        self.stops_on_failure.load(SeqCst)
    }

    pub(super) fn stop_on_failure(&self) {
        self.stops_on_failure.store(true, SeqCst);
    }

    /// The failure that has stopped this context, if any.
    pub fn check_fault(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |fault| Err(fault.clone()))
    }

    /// Drops the work of every stream. Only the first failure is kept.
    pub(super) fn stop(&self, failure: Error) {
        let advice = "The context stops on failure; destroy it or reset the device to go on.";
        if self.fault.set(failure.with_solution(advice)).is_ok() {
            self.streams().iter().for_each(|stream| stream.interrupt());
        }
    }

    pub(super) fn tear_down(&self, policy: DrainPolicy) {
        self.closing.store(true, SeqCst);
        let mut streams = self.streams();
        // The library's streams work for the program's, so they go last.
        streams.sort_by_key(|stream| stream.is_internal());
        for stream in streams {
            // It fails only if another thread has just destroyed the stream.
            let _ = stream.close(policy);
        }
        self.host_functions.stop();
        capture::release_context(self);
        kernel::binary::release_context(self);
        event::release_context(self);
        notify::release_context(self);
        CONTEXTS.remove_all(|context| context.handle == self.handle);
    }
}
