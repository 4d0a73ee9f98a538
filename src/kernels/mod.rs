//! SIMD code over slices, and the thread pool. Nothing here knows of graphs.

pub mod pool;
pub mod strided;
