//! Fixtures and tasks for the tests.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Once};

use parking_lot::Mutex;
use proptest::test_runner::{Config, RngSeed};

use crate::context::{Context, DrainPolicy};
use crate::event::{EVENTS, Event, Kind, flags};
use crate::machine::device;
use crate::setup;
use crate::stream::{Effect, Execution, Stream, Task};
use crate::wait_queue::{Deadline, WaitQueue};
use error::{Error, Result};

pub fn seeded(cases: u32) -> Config {
    Config { rng_seed: RngSeed::Fixed(1), cases, failure_persistence: None, ..Config::default() }
}

/// A context on device 0, which is torn down at the end of the test.
pub struct Fixture {
    pub context: Arc<Context>,
    pub log: Log,
}

impl Fixture {
    pub fn new() -> Self {
        // The device stays set, so that one test's teardown cannot free another's memory.
        static SET: Once = Once::new();
        let device = device(0).unwrap();
        SET.call_once(|| drop(setup::set_device(device).unwrap()));
        Self { context: setup::create_context(device).unwrap(), log: Log::default() }
    }

    pub fn stream(&self) -> Arc<Stream> {
        Stream::create(&self.context, 0, 0).unwrap()
    }

    pub fn event(&self, kind: Kind) -> Arc<Event> {
        EVENTS.get(Event::create(self.context.clone(), kind, flags::SYNC).unwrap()).unwrap()
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        self.context.tear_down(DrainPolicy::None);
    }
}

/// The numbers of the tasks that have run, in order.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<usize>>>);

impl Log {
    pub fn push(&self, number: usize) {
        self.0.lock().push(number);
    }

    /// Submits a task that logs the number.
    pub fn submit(&self, stream: &Arc<Stream>, number: usize) {
        let log = self.clone();
        submit(stream, move |_| {
            log.push(number);
            Ok(())
        });
    }

    pub fn take(&self) -> Vec<usize> {
        std::mem::take(&mut self.0.lock())
    }
}

/// Blocks a stream until it is opened.
#[derive(Clone, Default)]
pub struct Latch {
    is_open: Arc<AtomicBool>,
    changed: Arc<WaitQueue>,
}

impl Latch {
    pub fn block(stream: &Arc<Stream>) -> Self {
        let latch = Self::default();
        let Self { is_open, changed } = latch.clone();
        submit(stream, move |execution| execution.wait(&changed, None, || is_open.load(SeqCst)));
        latch
    }

    pub fn open(&self) {
        self.is_open.store(true, SeqCst);
        self.changed.notify();
    }
}

struct Closure<F>(F);

impl<F: Fn(&Execution<'_>) -> Result<()> + Send + Sync> Task for Closure<F> {
    fn name(&self) -> &str {
        "closure"
    }

    fn effects(&self, _: &mut dyn FnMut(Effect)) {}

    fn run(&self, execution: &Execution<'_>) -> Result<()> {
        self.0(execution)
    }
}

pub fn submit(stream: &Arc<Stream>, run: impl Fn(&Execution<'_>) -> Result<()> + Send + Sync + 'static) {
    stream.submit(Arc::new(Closure(run))).unwrap();
}

pub fn submit_failure(stream: &Arc<Stream>, code: i32) {
    submit(stream, move |_| Err(Error::new(code, "the test's task failed")));
}

/// The result code of a synchronise.
pub fn synchronize(stream: &Stream) -> i32 {
    code(stream.synchronize(Deadline::after_millis(60_000)))
}

/// Whether the stream is still busy after a short wait.
pub fn is_blocked(stream: &Stream) -> bool {
    !stream.drain(Deadline::after_millis(20))
}

pub fn code<T>(outcome: Result<T>) -> i32 {
    outcome.map_or_else(|error| error.code, |_| 0)
}
