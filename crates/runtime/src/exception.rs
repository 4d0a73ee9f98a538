//! Reporting a failed task to the program's exception callbacks.

use super::callback_set::CallbackSet;
use super::memory::Range;
use error::Error;
use error::log::{self, Level};

/// Names one task in the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TaskId {
    pub device: u32,
    pub stream: u32,
    pub task: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Exception {
    pub id: TaskId,
    /// The kernel's id of the thread that submitted the task.
    pub thread: u32,
    pub code: i32,
    pub kernel: Option<KernelFault>,
}

#[derive(Clone, Copy, Debug)]
pub struct KernelFault {
    pub function: usize,
    /// The kernel's arguments, in device memory.
    pub arguments: Range,
}

#[derive(PartialEq)]
pub enum Slot {
    /// The slot that `aclrtSetExceptionInfoCallback` fills.
    Single,
    /// Keyed by the function's address.
    Registered(usize),
    /// Keyed by the handle of the binary whose kernels it watches.
    Binary(usize),
}

pub static CALLBACKS: CallbackSet<Slot, Exception> = CallbackSet::new();

/// Logs the failure and runs the exception callbacks on this thread. Hold no lock.
pub fn report(id: TaskId, thread: u32, error: &Error) {
    report_with(id, thread, error, None);
}

pub(crate) fn report_with(id: TaskId, thread: u32, error: &Error, kernel: Option<KernelFault>) {
    log::write(Level::Error, log::RUNTIME, format_args!("{error} (code {})", error.code));
    CALLBACKS.call(Exception { id, thread, code: error.code, kernel });
}
