//! The thread that a model may have of its own, to serve queues or submitted requests.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;

use parking_lot::{Condvar, Mutex};

use super::request::{Request, Results};
use error::Result;
use runtime::queue::Cancel;

#[derive(Clone)]
pub(super) enum RequestSource {
    Queues(Arc<Cancel>),
    Requests(Arc<RequestQueue>),
}

#[derive(Default)]
pub(super) enum Worker {
    #[default]
    None,
    Started(RequestSource, JoinHandle<()>),
    /// The model has been unloaded.
    Unloaded,
}

impl Worker {
    /// Waits for the thread, unless that is the caller, in a callback.
    pub fn stop(self) {
        let Self::Started(source, thread) = self else { return };
        match source {
            RequestSource::Queues(cancel) => cancel.cancel(),
            RequestSource::Requests(request_queue) => request_queue.close(),
        }
        if !sys::thread::is_current(&thread) {
            // The runs catch their own panics.
            let _ = thread.join();
        }
    }
}

/// Called once for each request that was accepted, on the worker.
pub type Completion = Box<dyn FnOnce(Result<Results<'_>>) + Send>;

pub(super) struct RequestQueue {
    pub(super) depth: usize,
    pub(super) state: Mutex<State>,
    pub(super) arrival: Condvar,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) waiting: VecDeque<(Request<'static>, Completion)>,
    pub(super) is_running: bool,
    pub(super) is_closed: bool,
}

impl RequestQueue {
    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.arrival.notify_one();
    }
}
