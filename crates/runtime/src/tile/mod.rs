//! Tile programs: graphs of small tasks that a control function makes from the shapes of tensors.
//!
//! A launch is three tasks on three streams, which run at the same time. Control calls the program and hands over
//! batches of tasks; schedule links them to what they depend on; compute runs them on the pool as they become ready.

mod batch;
pub mod cache;
pub mod control;
mod dependency_graph;
pub mod dump;
pub mod launcher;
mod local_queue;
pub mod pool;
pub mod program;
mod run;
mod stages;
pub mod streams;
mod swimlane;
