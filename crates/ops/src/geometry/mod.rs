//! The mapping between input and output positions in windows and resizing. Reference and SIMD kernels share it.

mod resampling;
mod window;

pub use resampling::*;
pub use window::*;
