//! Notifies: one bit that a record sets and a wait takes.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use super::context::{Context, DrainPolicy, Stage};
use super::event::check_device;
use super::observer;
use super::quota::Claim;
use super::stream::{Effect, Execution, Stream, Task};
use super::table::Table;
use super::wait_queue::WaitQueue;
use error::{ACL_ERROR_RT_INVALID_HANDLE, Result};

pub static NOTIFIES: Table<Notify> = Table::new("notify", ACL_ERROR_RT_INVALID_HANDLE);

pub struct Notify {
    handle: usize,
    pub id: u32,
    context: Arc<Context>,
    is_set: AtomicBool,
    changed: Arc<WaitQueue>,
    _slot: Claim,
}

fn release_context(context: &Context, _: DrainPolicy) {
    NOTIFIES.remove_all(|notify| notify.context.handle == context.handle);
}

impl Notify {
    pub fn create(context: Arc<Context>) -> Result<usize> {
        static IDS: AtomicU32 = AtomicU32::new(0);
        let slot = context.device.notifies.claim(1)?;
        let id = IDS.fetch_add(1, SeqCst);
        let make = |handle| Self {
            handle,
            id,
            context: context.clone(),
            is_set: false.into(),
            changed: Arc::default(),
            _slot: slot,
        };
        context.on_teardown(Stage::Handles, release_context);
        context.own(&NOTIFIES, make)
    }

    pub fn record(self: Arc<Self>, stream: &Arc<Stream>) -> Result<()> {
        check_device("notify", self.context.device, stream)?;
        stream.submit(Arc::new(RecordTask(self))).map(drop)
    }

    pub fn wait_and_reset(self: Arc<Self>, stream: &Arc<Stream>, timeout: Option<Duration>) -> Result<()> {
        check_device("notify", self.context.device, stream)?;
        stream.submit(Arc::new(WaitTask { notify: self, timeout })).map(drop)
    }
}

impl Drop for Notify {
    fn drop(&mut self) {
        observer::notify(|observer| observer.retired(self.handle));
    }
}

struct RecordTask(Arc<Notify>);

impl Task for RecordTask {
    fn name(&self) -> &str {
        "notify record"
    }

    fn effects(&self, declare: &mut dyn FnMut(Effect)) {
        declare(Effect::Releases(self.0.handle));
    }

    fn run(&self, _: &Execution<'_>) -> Result<()> {
        self.0.is_set.store(true, SeqCst);
        self.0.changed.notify();
        Ok(())
    }
}

struct WaitTask {
    notify: Arc<Notify>,
    timeout: Option<Duration>,
}

impl Task for WaitTask {
    fn name(&self) -> &str {
        "notify wait"
    }

    fn effects(&self, declare: &mut dyn FnMut(Effect)) {
        declare(Effect::Awaits(self.notify.handle));
    }

    fn is_open_wait(&self) -> bool {
        true
    }

    fn run(&self, execution: &Execution<'_>) -> Result<()> {
        execution.wait(&self.notify.changed, self.timeout, || self.notify.is_set.swap(false, SeqCst))
    }
}
