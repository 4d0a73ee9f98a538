//! A started model, whose worker serves submitted requests in order.

use std::sync::{Arc, mpsc};

use parking_lot::{Condvar, Mutex};

use super::model::Model;
use super::request::{Request, Results};
use super::task;
use super::worker::{Completion, RequestQueue, RequestSource, Worker};
use error::require;
use error::*;
use runtime::wait_queue::Deadline;

impl RequestQueue {
    fn serve(&self, model: &Arc<Model>) {
        let mut state = self.state.lock();
        loop {
            self.arrival.wait_while(&mut state, |state| state.waiting.is_empty() && !state.is_closed);
            let Some((request, complete)) = state.waiting.pop_front() else { return };
            let is_closed = state.is_closed;
            state.is_running = true;
            drop(state);
            complete(catch_panic(|| {
                require!(!is_closed, ACL_ERROR_GE_FAILURE, "model {} was stopped before the request ran", model.id);
                let stream = model.location.lock().stream.clone();
                match stream {
                    Some(stream) => task::submit_and_wait(model, request, &stream, Deadline::NEVER),
                    None => model.run(&request),
                }
            }));
            state = self.state.lock();
            state.is_running = false;
        }
    }
}

impl Model {
    /// At most `depth` requests wait, besides the one that runs.
    pub fn start(self: &Arc<Self>, depth: usize) -> Result<()> {
        require!(depth > 0, ACL_ERROR_INVALID_PARAM, "queueDepth must not be 0");
        self.require_callable()?;
        let request_queue = Arc::new(RequestQueue { depth, state: Mutex::default(), arrival: Condvar::new() });
        self.start_worker(RequestSource::Requests(request_queue.clone()), move |model| request_queue.serve(model))
    }

    /// Lets the running request finish, and fails those that wait.
    pub fn stop(&self) -> Result<()> {
        self.require_callable()?;
        let mut worker = self.worker.lock();
        let started = matches!(*worker, Worker::Started(..)).then(|| std::mem::take(&mut *worker));
        drop(worker);
        started.into_iter().for_each(Worker::stop);
        Ok(())
    }

    fn request_queue(&self) -> Option<Arc<RequestQueue>> {
        match &*self.worker.lock() {
            Worker::Started(RequestSource::Requests(request_queue), _) => Some(request_queue.clone()),
            _ => None,
        }
    }

    pub fn submit(&self, request: Request<'_>, complete: Completion) -> Result<()> {
        let stopped = || Error::new(ACL_ERROR_GE_FAILURE, format!("model {} is not started", self.id));
        let request_queue = self.request_queue().ok_or_else(stopped)?;
        let mut state = request_queue.state.lock();
        if state.is_closed {
            return Err(stopped());
        }
        require!(
            state.waiting.len() < request_queue.depth,
            ACL_ERROR_RT_QUEUE_FULL,
            "{} requests wait already",
            request_queue.depth
        );
        state.waiting.push_back((request.into_owned(), complete));
        request_queue.arrival.notify_one();
        Ok(())
    }

    pub fn submit_and_wait(&self, request: Request<'_>) -> Result<Results<'static>> {
        let is_listener = matches!(&*self.worker.lock(), Worker::Started(_, thread) if sys::thread::is_current(thread));
        require!(!is_listener, ACL_ERROR_GE_FAILURE, "a listener cannot wait for a request that must wait for it");
        let (sender, receiver) = mpsc::channel();
        self.submit(request, Box::new(move |outcome| drop(sender.send(outcome.map(Results::into_owned)))))?;
        receiver.recv().unwrap_or_else(|_| Err(Error::new(ACL_ERROR_GE_FAILURE, "the model's worker has ended")))
    }

    /// How many requests wait, and whether one is running or being reported.
    pub fn backlog(&self) -> (usize, bool) {
        self.request_queue().map_or((0, false), |request_queue| {
            let state = request_queue.state.lock();
            (state.waiting.len(), state.is_running)
        })
    }
}
