//! Reductions, scans and normalisations.

mod batch_norm;
mod ctc;
mod distance;
pub(crate) mod fold;
mod loss;
mod norm_gradient;
mod norm_statistics;
mod normalize;
mod pair_sum;
mod pointwise_loss;
mod reduce;
mod scan;
mod softmax;
mod statistics;
#[cfg(test)]
mod tests;

pub use batch_norm::*;
pub use ctc::*;
pub use distance::*;
pub use loss::*;
pub use norm_gradient::*;
pub use norm_statistics::*;
pub use normalize::*;
pub use pointwise_loss::*;
pub use reduce::*;
pub use scan::*;
pub use softmax::*;
pub use statistics::*;
