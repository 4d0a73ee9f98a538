//! The thread behind a stream.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;

use super::{Execution, KernelTask, Stream, Submission};
use crate::observer::{self, Mistake};
use crate::wait_queue::Deadline;
use crate::{exception, memory};
use error::{Error, Result, catch_panic};
use sys::thread;

thread_local! {
    /// The handle of the stream that cannot advance until this thread returns from a callback.
    static HELD: Cell<usize> = const { Cell::new(0) };
}

/// Runs a callback for which the stream with this handle waits.
pub fn holding(stream: usize, callback: impl FnOnce()) {
    let outer = HELD.replace(stream);
    let was_library = thread::set_runs_library(false);
    callback();
    thread::set_runs_library(was_library);
    HELD.set(outer);
}

impl Stream {
    /// Turns a certain deadlock into an error.
    pub fn refuse_if_held_by_caller(&self) -> Result<()> {
        if HELD.get() == self.handle {
            let cause = format!("a callback cannot wait for stream {}, which waits for it", self.id);
            return Err(observer::blame(Mistake::WaitInCallback, Error::unsupported(cause)));
        }
        Ok(())
    }

    pub(super) fn serve(&self) {
        // Exception callbacks run here, and may call the API.
        self.context.make_current();
        HELD.set(self.handle);
        let mut batch = Vec::new();
        while self.await_work() {
            std::mem::swap(&mut batch, &mut self.inbox.lock().waiting);
            for (position, submission) in batch.drain(..) {
                self.perform(position, submission);
                self.finished.store(position, SeqCst);
                if position >= self.wake_at.load(SeqCst) {
                    self.wake_at.store(u64::MAX, SeqCst);
                    self.progress.notify();
                }
            }
        }
    }

    /// False once the stream is closed and empty.
    fn await_work(&self) -> bool {
        let poll = || {
            let closed = self.closed.load(SeqCst);
            if self.is_idle() { closed.then_some(false) } else { Some(true) }
        };
        self.arrival.wait(Deadline::NEVER, poll) == Some(true)
    }

    fn perform(&self, position: u64, submission: Submission) {
        let outcome = Execution::new(self, position, &submission).perform();
        if let Some(error) = outcome.err().filter(|_| self.check_wanted(position).is_ok()) {
            self.keep_failure(error);
        }
    }

    /// Keeps a task's failure for the next synchronise, or stops the context with it.
    pub(crate) fn keep_failure(&self, error: Error) {
        if self.context.stops_on_failure() {
            self.context.stop(error);
        } else {
            self.unreported.lock().get_or_insert(error);
        }
    }
}

impl Execution<'_> {
    /// The one way in which a task runs, queued or replayed. A failure has reached the exception callbacks on return.
    pub(super) fn perform(&self) -> Result<()> {
        let Submission { task, id, thread, injected_error, .. } = self.submission;
        let wanted = self.stream.check_wanted(self.position);
        observer::notify(|observer| observer.starting(self, wanted.is_ok()));
        let admitted = wanted.and_then(|()| injected_error.as_deref().cloned().map_or(Ok(()), Err));
        let outcome = admitted.inspect_err(|cause| task.abandon(cause)).and_then(|()| catch_panic(|| self.run_timed()));
        observer::notify(|observer| observer.finished(self, &outcome));
        memory::announce_write();
        let Err(error) = outcome else { return Ok(()) };
        // A task that ends because it was told to has not failed.
        self.stream.check_wanted(self.position)?;
        let error = error.within(format_args!("task {} ({}) on stream {} failed", id.task, task.name(), id.stream));
        exception::report_with(*id, *thread, &error, task.kernel().map(KernelTask::fault));
        Err(error)
    }
}
