//! Graphs of stored tasks, which the C interface calls models (`aclmdlRI`): captured from streams, or built on them.

mod branch;
pub mod built;
pub mod conditions;
pub mod debug;
pub mod events;
mod graph;
pub mod groups;
pub mod modes;
pub mod recording;
mod replay;
mod task_graph;

pub use branch::{BranchKind, CONDITIONS, Comparison};
pub use graph::{GRAPHS, Graph};
