//! SIMD code over slices, and the thread pool. Nothing here knows of graphs.

pub mod attention;
pub mod chain;
pub mod conv;
mod functions;
mod gate;
pub mod gemm;
pub mod pixels;
pub mod rows;
pub mod simd;
mod span;
pub mod spatial;
pub mod strided;
mod windows;

pub use span::{Picture, Span, common_step};
