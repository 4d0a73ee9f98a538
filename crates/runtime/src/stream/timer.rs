//! Tells the profiler how long each task ran.

use std::time::Duration;

use once_cell::sync::OnceCell;

use super::{Execution, Task};
use crate::exception::TaskId;
use error::{Error, Result};
use sys::clock::since_boot;

/// Called as a task ends, with its start.
type Timer = fn(&dyn Task, TaskId, Duration, Option<&Error>);

pub static TASK_TIMER: OnceCell<Timer> = OnceCell::new();

impl Execution<'_> {
    pub(super) fn run_timed(&self) -> Result<()> {
        let task = &self.submission.task;
        let Some(timer) = TASK_TIMER.get() else { return task.run(self) };
        let start = since_boot();
        let outcome = task.run(self);
        timer(&**task, self.id(), start, outcome.as_ref().err());
        outcome
    }
}
