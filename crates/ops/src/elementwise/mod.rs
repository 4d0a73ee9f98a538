//! Element-wise operators. They broadcast their inputs, take any strides, and compute halves in float32.

mod activation;
mod arithmetic;
mod cast;
mod convert;
mod logic;
pub(crate) mod map;
mod math;

pub use activation::*;
pub use arithmetic::*;
pub use cast::*;
pub use logic::*;
pub use math::*;
