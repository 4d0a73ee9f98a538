//! The mapping between input and output positions in windows and resizing. Reference and SIMD kernels share it.

mod groups;
mod resampling;
mod window;

pub(crate) use groups::Groups;
pub use resampling::*;
pub use window::*;
