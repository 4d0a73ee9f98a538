//! The model manager: loading, gears, queues, serving and chunks.

pub mod chunk;
pub mod manager;
