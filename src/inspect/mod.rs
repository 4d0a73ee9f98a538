//! Observers of calls, tasks and steps.

pub mod check;
pub mod dump;
pub mod environment;
pub mod fault;
pub mod model_run;
pub mod nodewise;
pub mod npy;
pub mod precision;
pub mod profile;
mod sheet;
pub mod supervision;
