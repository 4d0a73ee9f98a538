//! Reductions, scans and normalisations.

mod batch_norm;
mod distance;
pub(crate) mod fold;
mod loss;
mod normalize;
mod reduce;
mod scan;
mod softmax;
mod statistics;
#[cfg(test)]
mod tests;

pub use batch_norm::*;
pub use distance::*;
pub use loss::*;
pub use normalize::*;
pub use reduce::*;
pub use scan::*;
pub use softmax::*;
pub use statistics::*;
