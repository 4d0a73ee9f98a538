//! A loaded model. The modules beside this one add its methods for each topic.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::time::Instant;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use super::described::{ModelDesc, Side};
use super::engine::Engine;
use super::failure_log::Failures;
use super::memory::{WeightMemory, WorkMemory};
use super::priority;
use super::queue_bindings::QueueBindings;
use super::scope::Scope;
use super::worker::{RequestSource, Worker};
use compiler::signature::Signature;
use error::{ACL_ERROR_GE_FAILURE, Error, Result, require};
use plan::Plan;
use runtime::allocator::Allocator;
use runtime::context::Context;
use runtime::device::Device;
use runtime::memory::Range;
use runtime::stream::{Execution, Stream};

/// A loaded model. Runs hold it, so it outlives an unload until the last of them ends.
pub struct Model {
    pub id: u32,
    pub described: Arc<ModelDesc>,
    pub(super) device: &'static Device,
    pub(super) location: Mutex<Location>,
    /// The id of the bundle that it was loaded from.
    pub bundle: Option<u32>,
    pub(super) scope: Arc<Scope>,
    /// The storage of the graph's last inputs.
    pub(super) variables: Vec<Range>,
    pub(super) engine: Engine,
    /// Its lock serialises the model's runs.
    pub(super) work: Mutex<WorkMemory>,
    /// A copy of `work.lent` that can be read without waiting for a run.
    pub(super) lent_work: Mutex<Option<Range>>,
    pub(super) weights: WeightMemory,
    pub(super) priority: AtomicU8,
    pub(super) uses_stream_allocator: AtomicBool,
    pub(super) failures: Failures,
    pub(super) inspection: inspect::model_run::ModelInspection,
    pub(super) activity: Mutex<Option<Activity>>,
    pub(super) worker: Mutex<Worker>,
    /// Set for a queue-driven model.
    pub(super) queues: OnceCell<QueueBindings>,
}

/// The context and stream in which a model was loaded, or last recovered.
pub(super) struct Location {
    pub(super) context: Arc<Context>,
    /// The stream that its submitted requests run on.
    pub(super) stream: Option<Arc<Stream>>,
}

/// The step that a model is running. It is kept only while the monitor is on.
pub(super) struct Activity {
    pub operator: String,
    pub stream: Option<u32>,
    pub since: Instant,
}

impl Model {
    pub fn signature(&self) -> &Signature {
        &self.described.signature
    }

    pub fn plans(&self) -> &[Arc<Plan>] {
        &self.engine.plans
    }

    pub(crate) fn has_variables(&self) -> bool {
        !self.variables.is_empty()
    }

    pub fn priority(&self) -> u8 {
        self.priority.load(Relaxed)
    }

    /// Applies to runs that start later.
    pub fn set_priority(&self, priority: i32) -> Result<()> {
        self.priority.store(priority::checked(priority)?, Relaxed);
        Ok(())
    }

    /// Whether later runs take the outputs that they allocate from their stream's allocator.
    pub fn use_stream_allocator(&self, is_on: bool) {
        self.uses_stream_allocator.store(is_on, Relaxed);
    }

    /// A run outside any stream uses the stream that the model was loaded on.
    pub(super) fn output_allocator(&self, execution: Option<&Execution<'_>>) -> Option<Allocator> {
        match execution {
            _ if !self.uses_stream_allocator.load(Relaxed) => None,
            Some(execution) => execution.stream.allocator(),
            None => self.location.lock().stream.as_ref()?.allocator(),
        }
    }

    pub fn is_static(&self) -> bool {
        self.engine.program.is_none() && self.signature().gears.is_none()
    }

    /// Names an input or output in a message.
    pub(super) fn label(&self, side: Side, index: usize) -> String {
        format!("{} {index} ('{}')", side.name(), self.described.ports(side)[index].port.name)
    }

    /// The position, among the inputs and then the variables, of the memory that an output is written to.
    pub(super) fn tied_input(&self, output: usize) -> Option<usize> {
        self.engine.ties.iter().find(|tie| tie.output == output).map(|tie| tie.input)
    }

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
