//! Lowers a graph and concrete shapes to steps and a memory plan, and runs them.
//!
//! A [`Program`] is a graph that is ready to be planned. For given input types, `specialize` types and folds it,
//! `fusion` lowers it to fused steps, and `memory_plan` places every tensor. The result is a [`Plan`]. Where a shape
//! depends on data the plan stops short, and the program plans the rest once that data exists.

mod backlog;
mod compiled;
mod control;
mod fusion;
mod memory;
mod memory_plan;
mod observer;
mod offsets;
mod program;
mod report;
mod series;
mod settings;
mod specialize;
#[cfg(test)]
mod tests;
mod typed;
mod weights;

pub use compiled::{Optimizations, Plan, plans_loaded, weight_bytes};
pub use memory::{Memory, OwnedMemory, run_on_copies};
pub use observer::{Inspector, Observer, Run, StepView};
pub use program::Program;
pub use report::Report;
pub use settings::Settings;
pub use typed::Label;
pub use weights::Weights;
