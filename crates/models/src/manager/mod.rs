//! The model manager: loads compiled models, describes them and runs them.
//!
//! `source` reads a file, `engine` plans it, and `load` gives it memory and an id, which makes it a [`Model`]. A run is
//! a checked [`Request`], which `run` carries out on the caller's thread, a stream's, or a worker's of the model's own.

mod aipp;
pub mod bundle;
mod debug;
pub mod described;
pub mod engine;
pub mod failure;
mod gears;
pub mod load;
mod memory;
mod monitor;
pub mod online;
mod overlap;
pub mod priority;
pub mod queued;
pub mod recovery;
pub mod registry;
mod request;
mod run;
mod scope;
mod server;
pub mod source;
pub mod task;
pub mod tensor_desc;
mod worker;

use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

pub use gears::GearChoice;
pub use request::{Request, Shapes};
pub use run::{MOST_BUFFERS, Placed, Results};

use error::Result;

use compiler::signature::Signature;
use plan::Plan;
use runtime::context::Context;
use runtime::device::Device;
use runtime::memory::Range;
use runtime::stream::Stream;

/// A loaded model. Runs hold it, so it outlives an unload until the last of them ends.
pub struct Model {
    pub id: u32,
    pub described: Arc<described::Described>,
    device: &'static Device,
    location: Mutex<Location>,
    /// The id of the bundle that it was loaded from.
    pub bundle: Option<u32>,
    scope: Arc<scope::Scope>,
    /// The storage of the graph's last inputs.
    variables: Vec<Range>,
    engine: engine::Engine,
    /// Its lock serialises the model's runs.
    work: Mutex<memory::Work>,
    /// A copy of `work.lent` that can be read without waiting for a run.
    lent_work: Mutex<Option<Range>>,
    weights: memory::WeightHold,
    priority: AtomicU8,
    failures: failure::Failures,
    inspection: inspect::model_run::ModelWatch,
    activity: Mutex<Option<monitor::Activity>>,
    worker: Mutex<worker::Worker>,
    /// Set for a queue-driven model.
    queues: OnceCell<queued::QueueBindings>,
}

/// The context and stream in which a model was loaded, or last recovered.
struct Location {
    context: Arc<Context>,
    /// The stream that its submitted requests run on.
    stream: Option<Arc<Stream>>,
}

impl Model {
    pub fn signature(&self) -> &Signature {
        &self.described.signature
    }

    pub fn plans(&self) -> &[Arc<Plan>] {
        &self.engine.plans
    }

    pub fn has_variables(&self) -> bool {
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
}
