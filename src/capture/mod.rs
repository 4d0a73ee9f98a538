//! Stream capture and built models.

pub mod build;
pub mod conditional;
pub mod model;
pub mod stream;
pub mod stream_flags;
