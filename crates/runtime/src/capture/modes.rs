//! Capture modes: which threads may make calls that act at once while a capture is open.

use std::cell::Cell;

use parking_lot::RwLock;

use crate::context::Context;
use error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Global,
    ThreadLocal,
    Relaxed,
}

struct OpenCapture {
    graph: usize,
    context: usize,
    thread: u64,
    mode: Mode,
}

static OPEN: RwLock<Vec<OpenCapture>> = RwLock::new(Vec::new());

thread_local! {
    static MODE: Cell<Mode> = const { Cell::new(Mode::Global) };
}

/// Sets the caller's mode, and returns the one before.
pub fn exchange(mode: Mode) -> Mode {
    MODE.replace(mode)
}

/// Refuses a call that acts at once with `code`, if the caller's mode and the context's captures forbid it.
pub fn check_immediate(context: &Context, code: i32) -> Result<()> {
    let forbids = |capture: &OpenCapture| match (MODE.get(), capture.mode) {
        (Mode::Relaxed, _) | (_, Mode::Relaxed) => false,
        (Mode::Global, Mode::Global) => true,
        _ => capture.thread == sys::thread::posix_id(),
    };
    if !OPEN.read().iter().any(|capture| capture.context == context.handle && forbids(capture)) {
        return Ok(());
    }
    Err(Error::new(code, "a capture is open, and this call would run now instead of being stored").with_solution(
        "Use an asynchronous call with pinned memory, or make the thread RELAXED with \
         aclmdlRICaptureThreadExchangeMode.",
    ))
}

pub(super) fn open(graph: usize, context: &Context, mode: Mode) {
    let thread = sys::thread::posix_id();
    OPEN.write().push(OpenCapture { graph, context: context.handle, thread, mode });
}

pub(super) fn caller_may_end(graph: usize) -> bool {
    let is_allowed = |capture: &OpenCapture| capture.mode == Mode::Relaxed || capture.thread == sys::thread::posix_id();
    OPEN.read().iter().filter(|capture| capture.graph == graph).all(is_allowed)
}

pub(super) fn close(graph: usize) {
    OPEN.write().retain(|capture| capture.graph != graph);
}
