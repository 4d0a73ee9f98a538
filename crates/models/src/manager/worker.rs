//! The thread that a model may have of its own, to serve queues or submitted requests.

use std::sync::Arc;
use std::thread::JoinHandle;

use super::Model;
use super::server::RequestQueue;
use error::require;
use error::{ACL_ERROR_GE_FAILURE, Error, Result};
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

impl Model {
    /// The thread holds the model until the worker is stopped.
    pub(super) fn start_worker(
        self: &Arc<Self>,
        source: RequestSource,
        serve: impl FnOnce(&Arc<Self>) + Send + 'static,
    ) -> Result<()> {
        let mut worker = self.worker.lock();
        require!(matches!(*worker, Worker::None), ACL_ERROR_GE_FAILURE, "model {} is started already", self.id);
        let model = self.clone();
        let thread = sys::thread::spawn("acl-model", move || {
            // Listeners and exception callbacks run here, and may call the API.
            model.location.lock().context.make_current();
            serve(&model);
        });
        let unstarted = |error| Error::new(ACL_ERROR_GE_FAILURE, format!("cannot start the model's thread: {error}"));
        *worker = Worker::Started(source, thread.map_err(unstarted)?);
        Ok(())
    }

    pub(super) fn stop_for_unload(&self) {
        let worker = std::mem::replace(&mut *self.worker.lock(), Worker::Unloaded);
        worker.stop();
    }

    /// Refuses a model that only its queues may run.
    pub fn require_callable(&self) -> Result<()> {
        let is_callable = self.queues.get().is_none();
        require!(is_callable, ACL_ERROR_GE_FAILURE, "model {} was loaded with queues, and runs by itself", self.id);
        Ok(())
    }
}
