//! What a stream runs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Stream;
use crate::error::{ACL_ERROR_RT_WAIT_TIMEOUT, Error, Result};
use crate::require;
use crate::runtime::exception::TaskId;
use crate::runtime::memory::Range;
use crate::runtime::settings::Core;
use crate::runtime::signal::{Deadline, Signal};

/// Something that a task does and another task can notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Reads(Range),
    Writes(Range),
    /// Lets the tasks go on that await the object with this handle or address.
    Releases(usize),
    Awaits(usize),
}

/// A unit of work. It holds addresses rather than memory, and may be run any number of times.
pub trait Task: Send + Sync {
    fn name(&self) -> &str;

    fn effects(&self, declare: &mut dyn FnMut(Effect));

    /// An error reaches the exception callbacks and the next synchronise.
    fn run(&self, execution: &Execution<'_>) -> Result<()>;

    /// Called in place of `run` when the task is dropped, so that nobody waits for it in vain.
    fn abandon(&self, _cause: &Error) {}

    /// Whether the operator timeout applies.
    fn computes(&self) -> bool {
        false
    }
}

/// A task with what was in force when it was submitted.
pub(super) struct Submission {
    pub task: Arc<dyn Task>,
    /// Its place on the stream, from 1.
    pub position: u64,
    pub thread: u32,
    pub core_limits: [u32; 2],
    pub timeout: Option<Duration>,
}

/// One run of a task.
pub struct Execution<'a> {
    /// Has the context, the device, the priority and the registered allocator.
    pub stream: &'a Stream,
    submission: &'a Submission,
    started: Mutex<Option<Instant>>,
}

impl<'a> Execution<'a> {
    pub(super) fn new(stream: &'a Stream, submission: &'a Submission) -> Self {
        Self { stream, submission, started: Mutex::new(submission.timeout.map(|_| Instant::now())) }
    }

    pub fn id(&self) -> TaskId {
        self.stream.task_id(self.submission.position)
    }

    pub fn core_limit(&self, core: Core) -> u32 {
        self.submission.core_limits[core as usize]
    }

    /// Fails once the task has been aborted or has run for too long. Long tasks call it often and return its error.
    pub fn check(&self) -> Result<()> {
        self.stream.check_wanted(self.submission.position)?;
        if let Some((timeout, started)) = self.submission.timeout.zip(*self.started.lock()) {
            require!(started.elapsed() <= timeout, ACL_ERROR_RT_AICORE_TIMEOUT, "an operator ran for over {timeout:?}");
        }
        Ok(())
    }

    /// `check`, for a task of many operators: each gets the whole timeout.
    pub fn next_operator(&self) -> Result<()> {
        self.check()?;
        self.restart_timeout();
        Ok(())
    }

    /// For a task that has been waiting rather than computing.
    pub fn restart_timeout(&self) {
        *self.started.lock() = Some(Instant::now());
    }

    /// Holds the stream until `ready`, which is tested again whenever `signal` is notified.
    pub fn wait(&self, signal: &Arc<Signal>, timeout: Option<Duration>, mut ready: impl FnMut() -> bool) -> Result<()> {
        let poll = || match self.stream.check_wanted(self.submission.position) {
            Ok(()) => ready().then_some(Ok(())),
            Err(error) => Some(Err(error)),
        };
        *self.stream.blocked_on.lock() = Some(signal.clone());
        let outcome = signal.wait(timeout.map_or(Deadline::NEVER, Deadline::after), poll);
        *self.stream.blocked_on.lock() = None;
        outcome.unwrap_or_else(|| {
            Err(Error::new(ACL_ERROR_RT_WAIT_TIMEOUT, format!("still waiting after {:?}", timeout.unwrap_or_default())))
        })
    }
}
