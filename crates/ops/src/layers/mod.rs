//! Neural-network layers, in plain code for every type and rank: the twins that the tuned kernels are tested against.

pub mod attention;
pub mod bit_packing;
pub mod conv;
pub mod detection;
pub mod determinant;
pub mod einsum;
pub mod fused;
mod gate;
pub mod linear_attention;
pub mod matmul;
pub mod pool;
pub mod qlinear;
pub mod quantized;
pub mod recurrent;
mod resampling;
pub mod resize;
pub mod sampling;
pub mod signal;
mod support;
mod window;

pub use resampling::{Interpolation, Resampling, Tap, Taps};
pub use window::{Window, WindowAxis};
