//! Neural-network layers, in plain code for every type and rank: the twins that the tuned kernels are tested against.

pub mod conv;
pub mod matmul;
pub mod pool;
mod resampling;
pub mod resize;
mod support;
mod window;

pub use resampling::{Interpolation, ResampledAxis, Resampling, Tap, Taps};
pub use window::{Window, WindowAxis};
