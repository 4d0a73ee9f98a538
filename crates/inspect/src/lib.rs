//! Dump, profile and precision: observers of tasks and steps.

mod csv;
pub mod dump;
pub mod model_run;
mod nodewise;
pub mod npy;
pub mod precision;
pub mod profile;
