//! Reductions, scans and normalisations.

mod batch_norm;
pub(crate) mod fold;
mod loss;
mod normalize;
mod reduce;
mod scan;
mod softmax;
#[cfg(test)]
mod tests;

pub use batch_norm::*;
pub use loss::*;
pub use normalize::*;
pub use reduce::*;
pub use scan::*;
pub use softmax::*;
