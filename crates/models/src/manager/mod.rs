//! The model manager: loads compiled models, describes them and runs them.
//!
//! `source` reads a file, `engine` plans it, and `load` gives it memory and an id, which makes it a [`Model`]. A run is
//! a checked [`Request`], which `run` carries out on the caller's thread, a stream's, or the model's own worker.

mod aipp;
pub mod bundle;
mod debug;
pub mod described;
pub mod engine;
pub mod failure;
mod failure_log;
mod gears;
pub mod load;
mod memory;
mod model;
mod monitor;
pub mod online;
pub mod output_block;
mod overlap;
pub mod priority;
pub mod queue_bindings;
pub mod queued;
pub mod recovery;
pub mod registry;
mod request;
mod run;
mod run_memory;
mod scope;
mod server;
pub mod source;
pub mod task;
pub mod tensor_desc;
mod validate;
mod worker;

pub use gears::GearChoice;
pub use model::Model;
pub use request::{MAX_INLINE_BUFFERS, PlacedOutput, Request, Results, Shapes};
